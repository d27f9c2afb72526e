package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type exchangeModel struct {
	namedModel
	Settings     []exchangeSettingsModel `tfsdk:"settings"`
	Pending      types.String            `tfsdk:"pending"`
	ForceDestroy types.Bool              `tfsdk:"force_destroy"`
}

type exchangeSettingsModel struct {
	Type              types.String `tfsdk:"type"`
	Durable           types.Bool   `tfsdk:"durable"`
	AutoDelete        types.Bool   `tfsdk:"auto_delete"`
	Internal          types.Bool   `tfsdk:"internal"`
	AlternateExchange types.String `tfsdk:"alternate_exchange"`
	Arguments         types.Map    `tfsdk:"arguments"`
}

func newExchangeResource() func() resource.Resource {
	return tfkit.NewObjectResource[exchangeModel](tfkit.ObjectType{Name: "exchange", Naming: byName, Schema: schema.Schema{
		MarkdownDescription: "An exchange. A change of settings declares it anew and keeps its bindings; that is refused while messages arrive. " +
			"The broker's own `amq.*` exchanges can be named here, and are never changed or deleted.",
		Attributes: withName("exchange", tfkit.Checked(checkExchangeName), map[string]schema.Attribute{
			"force_destroy": forceDestroyAttribute("a queue that holds messages needs the exchange for its dead letters"),
			"pending":       pendingAttribute(),
		}),
		Blocks: map[string]schema.Block{"settings": tfkit.OneBlock("The declaration.", map[string]schema.Attribute{
			"type":        tfkit.OptionalText("direct", "`direct` (the default), `fanout`, `topic`, `headers`, or a plugin's type.", tfkit.Rule(checkExchangeType)),
			"durable":     tfkit.Flag(false, "Whether the exchange survives a restart of the broker. Defaults to `false`."),
			"auto_delete": tfkit.Flag(false, "Whether the broker deletes the exchange when its last binding goes. Defaults to `false`."),
			"internal": schema.BoolAttribute{
				Optional: true, Computed: true, MarkdownDescription: "Whether only other exchanges may publish to it. Unset is `false` for a new exchange, and leaves an existing one as it is.",
			},
			"alternate_exchange": tfkit.OptionalText("", "The exchange that gets the messages which match no binding."),
			"arguments":          tfkit.OptionalMap("The exchange's arguments."),
		})},
	}})
}

func checkExchangeName(name string) topology.Problems {
	if strings.HasPrefix(name, "amq.rabbitmq.") {
		return nil
	}
	return topology.CheckUsableExchange(name)
}

func checkExchangeType(kind string) topology.Problems {
	if strings.HasPrefix(kind, "x-") {
		return nil
	}
	problems := topology.CheckChoice("exchange type", kind, "direct", "fanout", "topic", "headers")
	// A plugin's type need not start with x-, so only a near miss is sure to be wrong.
	if len(problems) > 0 && kind != "" && !strings.Contains(problems[0].Detail, "Did you mean") {
		problems[0].Kind = topology.Risky
	}
	return problems
}

func (m *exchangeModel) Label() string { return m.label("exchange") }

func (s exchangeSettingsModel) arguments() topology.Table {
	arguments := typedMap(s.Arguments, topology.AsExchangeArgument)
	if alternate := tfkit.ValueOf(s.AlternateExchange); alternate.IsSet() && !alternate.Is("") {
		arguments[topology.ArgAlternateExchange] = alternate
	}
	return arguments
}

func (m *exchangeModel) exchange() topology.Exchange {
	s := tfkit.Only(m.Settings)
	return topology.Exchange{
		Vhost: m.key().Vhost, Name: m.key().Name, Type: topology.ExchangeType(s.Type.ValueString()),
		Durable: s.Durable.ValueBool(), AutoDelete: s.AutoDelete.ValueBool(), Internal: s.Internal.ValueBool(), Arguments: s.arguments(),
	}
}

// refresh takes what the broker has. The alternate exchange stays among the arguments if it was there.
func (s *exchangeSettingsModel) refresh(x topology.Exchange) {
	s.Type, s.Durable, s.AutoDelete, s.Internal = types.StringValue(string(x.Type)), types.BoolValue(x.Durable), types.BoolValue(x.AutoDelete), types.BoolValue(x.Internal)
	alternate, _ := x.Arguments[topology.ArgAlternateExchange].Text()
	if _, inMap := s.Arguments.Elements()[topology.ArgAlternateExchange]; inMap {
		alternate = ""
	} else if alternate != "" {
		x.Arguments = x.Arguments.With(topology.Table{topology.ArgAlternateExchange: ""})
	}
	s.AlternateExchange, s.Arguments = types.StringValue(alternate), spelledMap(x.Arguments, s.Arguments, topology.AsExchangeArgument)
}

func (m *exchangeModel) Validate(diags *diag.Diagnostics) {
	s, at := m.Settings[0], tfkit.InBlock("settings", "arguments")
	for key := range s.Arguments.Elements() {
		switch {
		case key == topology.ArgAlternateExchange && s.AlternateExchange.ValueString() != "":
			diags.AddAttributeError(at, "The alternate exchange is set twice", "Remove alternate-exchange from arguments, or remove alternate_exchange.")
		case key == "x-alternate-exchange" || key == "alternate_exchange":
			diags.AddAttributeWarning(at, "Misspelt exchange argument", fmt.Sprintf("The broker accepts %q and ignores it. Set alternate_exchange instead.", key))
		}
	}
}

func (m *exchangeModel) Plan(ctx context.Context, c tfkit.Call, prior *exchangeModel) {
	s, before := &m.Settings[0], exchangeSettingsModel{Internal: types.BoolValue(strings.HasPrefix(m.key().Name, "amq.rabbitmq."))}
	m.Pending = types.StringNull()
	if prior != nil {
		before = tfkit.Only(prior.Settings)
		if s.arguments().Known() && s.arguments().Equal(before.arguments()) {
			s.Arguments, s.AlternateExchange = before.Arguments, before.AlternateExchange
		}
	}
	var internal types.Bool
	if c.Diags.Append(c.Config.GetAttribute(ctx, tfkit.InBlock("settings", "internal"), &internal)...); internal.IsNull() {
		s.Internal = before.Internal
	}
	if !c.Advising() || !tfkit.Known(m.Vhost, m.Name) {
		return
	}
	want := m.exchange()
	c.Planned.Vhost(want.Vhost).Plan(routing.Change{OpenExchanges: []topology.Exchange{want}})
	if prior != nil && tfkit.Known(s.Type) && !change.SameExchange(prior.exchange(), want) &&
		!tfkit.Failed(c.Diags, path.Root("settings"), c.Change.CheckExchangeChange(ctx, prior.exchange(), want), "plan the change of %s", m.Label()) {
		c.Diags.AddAttributeWarning(path.Root("settings"), fmt.Sprintf("Exchange %q will be declared anew", want.Name),
			"The broker cannot change an exchange in place. Its bindings are kept. Apply refuses while it is published to, or while a queue that dead-letters to it is in use.")
	}
}

func (m *exchangeModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	o, err := change.ObserveExchange(ctx, from, m.key().Vhost, m.key().Name)
	if err != nil {
		return err
	}
	m.ForceDestroy = tfkit.OrFalse(m.ForceDestroy)
	if m.Pending = types.StringNull(); o.Changing {
		m.Pending = types.StringValue(pendingRebuild)
	}
	if s := tfkit.Only(m.Settings); !o.Missing {
		s.refresh(o.Exchange)
		m.Settings = []exchangeSettingsModel{s}
	}
	return nil
}

func (m *exchangeModel) Create(ctx context.Context, c tfkit.Call) error {
	return c.Change.CreateExchange(ctx, m.exchange())
}

func (m *exchangeModel) Update(ctx context.Context, c tfkit.Call, _ exchangeModel) error {
	return c.Change.ChangeExchange(ctx, m.exchange())
}

func (m *exchangeModel) Delete(ctx context.Context, c tfkit.Call) error {
	return c.Change.RemoveExchange(ctx, m.key().Vhost, m.key().Name, isRebuilding(m.Pending), m.ForceDestroy.ValueBool())
}
