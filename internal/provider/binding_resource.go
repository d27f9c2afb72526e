package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type plainBindingModel struct {
	argumentsModel
	tfkit.Identified
	Vhost           types.String `tfsdk:"vhost"`
	Source          types.String `tfsdk:"source"`
	Destination     types.String `tfsdk:"destination"`
	DestinationType types.String `tfsdk:"destination_type"`
	RoutingKey      types.String `tfsdk:"routing_key"`
	PropertiesKey   types.String `tfsdk:"properties_key"`
	ForceDestroy    types.Bool   `tfsdk:"force_destroy"`
}

const bindingIDFormat = "vhost/source/destination/destination_type/properties_key"

func newBindingResource() func() resource.Resource {
	return tfkit.NewObjectResource[plainBindingModel](tfkit.ObjectType{Name: "binding", Naming: bindingNaming{}, Moves: true, Schema: schema.Schema{
		MarkdownDescription: "A binding from an exchange to a queue or to another exchange. A change makes the new binding before it removes the old one.",
		Attributes: withArguments("The binding's arguments, each sent as a string.", map[string]schema.Attribute{
			"id":               tfkit.IDAttribute(bindingIDFormat),
			"vhost":            tfkit.VhostAttribute(),
			"source":           schema.StringAttribute{Required: true, MarkdownDescription: "The exchange at which it starts."},
			"destination":      schema.StringAttribute{Required: true, Validators: tfkit.Reference("destination"), MarkdownDescription: "The queue or exchange to which it leads."},
			"destination_type": schema.StringAttribute{Required: true, Validators: tfkit.OneOf("destination_type", "queue", "exchange"), MarkdownDescription: "`queue` or `exchange`."},
			"routing_key":      tfkit.OptionalText("", "The binding key. Defaults to the empty one."),
			"force_destroy":    forceDestroyAttribute("a queue that holds messages needs the binding for its dead letters"),
			"properties_key":   schema.StringAttribute{Computed: true, MarkdownDescription: "The broker's handle on the routing key and arguments."},
		}),
	}})
}

func (m *plainBindingModel) Label() string {
	return fmt.Sprintf("the binding from %q to %q", m.Source.ValueString(), m.Destination.ValueString())
}

var (
	escapeBindingVhost   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescapeBindingVhost = strings.NewReplacer("%25", "%", "%2F", "/", "%2f", "/")
)

func (m *plainBindingModel) ImportID() types.String {
	if !tfkit.Known(m.Vhost, m.Source, m.Destination, m.DestinationType, m.PropertiesKey) {
		return types.StringUnknown()
	}
	b := m.binding()
	return types.StringValue(strings.Join([]string{escapeBindingVhost.Replace(b.Vhost), b.Source, b.Destination, m.DestinationType.ValueString(), b.PropertiesKey}, "/"))
}

func (m *plainBindingModel) binding() topology.Binding {
	return topology.Binding{
		Vhost: tfkit.VhostOf(m.Vhost), Source: m.Source.ValueString(), Destination: m.Destination.ValueString(), ToExchange: m.DestinationType.ValueString() == "exchange",
		RoutingKey: m.RoutingKey.ValueString(), Arguments: m.table(topology.AsText), PropertiesKey: m.PropertiesKey.ValueString(),
	}
}

// refresh takes what the broker has.
func (m *plainBindingModel) refresh(b topology.Binding) {
	m.Vhost, m.Source, m.Destination = types.StringValue(b.Vhost), types.StringValue(b.Source), types.StringValue(b.Destination)
	if m.DestinationType = types.StringValue("queue"); b.ToExchange {
		m.DestinationType = types.StringValue("exchange")
	}
	m.RoutingKey, m.PropertiesKey = types.StringValue(b.RoutingKey), types.StringValue(b.PropertiesKey)
	m.ForceDestroy = tfkit.OrFalse(m.ForceDestroy)
	m.argumentsModel.refresh(b.Arguments, topology.AsText)
}

func (m *plainBindingModel) Validate(diags *diag.Diagnostics) {
	m.validate(path.Root("arguments"), diags)
	b := m.binding()
	if tfkit.Known(m.Source) {
		reportLeniently(diags, topology.CheckBinding(topology.Binding{Source: b.Source}), tfkit.At(path.Root("source")))
	}
	reportLeniently(diags, topology.CheckRoutingKey(b.RoutingKey), tfkit.At(path.Root("routing_key")))
	reportLeniently(diags, topology.CheckBinding(topology.Binding{Source: "any", Arguments: b.Arguments}), tfkit.At(path.Root(m.attribute())))
}

func (m *plainBindingModel) Plan(_ context.Context, c tfkit.Call, prior *plainBindingModel) {
	m.PropertiesKey = types.StringUnknown()
	if prior != nil && m.sameAs(prior.argumentsModel, topology.AsText, nil) {
		m.argumentsModel = prior.argumentsModel
		if m.RoutingKey.Equal(prior.RoutingKey) {
			m.PropertiesKey = prior.PropertiesKey
		}
	}
	if c.Advising() && tfkit.Known(m.Vhost, m.Source) {
		b := m.binding()
		planned := routing.Change{OpenSources: []string{b.Source}}
		if tfkit.Known(m.Destination, m.DestinationType) && !m.RoutingKey.IsUnknown() && b.Arguments.Known() {
			planned = routing.Change{Bindings: []topology.Binding{b}}
		}
		c.Planned.Vhost(b.Vhost).Plan(planned)
	}
}

func (m *plainBindingModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	b := m.binding()
	for {
		found, err := change.FindBinding(ctx, from, b)
		if err == nil {
			m.refresh(found)
		}
		// An import ID does not tell which slash parts the source from the destination.
		more, rest, again := strings.Cut(b.Destination, "/")
		if !errors.Is(err, broker.ErrNotFound) || !m.ID.IsNull() || !again {
			return err
		}
		b.Source, b.Destination = b.Source+"/"+more, rest
	}
}

func (m *plainBindingModel) Create(ctx context.Context, c tfkit.Call) error {
	key, _, err := c.Change.ClaimBinding(ctx, m.binding(), false)
	m.PropertiesKey = types.StringValue(key)
	return err
}

func (m *plainBindingModel) Update(ctx context.Context, c tfkit.Call, prior plainBindingModel) error {
	key, existed, err := c.Change.ClaimBinding(ctx, m.binding(), true)
	if m.PropertiesKey = types.StringValue(key); err != nil || m.binding().Same(prior.binding()) {
		return err
	}
	if existed {
		c.Diags.AddWarning("A binding that already existed was taken over", fmt.Sprintf(
			"This resource now manages the binding of %q to %s, and will remove it when it is destroyed.", m.binding().Destination, m.binding()))
	}
	return c.Change.ReleaseBinding(ctx, prior.binding(), m.ForceDestroy.ValueBool())
}

func (m *plainBindingModel) Delete(ctx context.Context, c tfkit.Call) error {
	return c.Change.ReleaseBinding(ctx, m.binding(), m.ForceDestroy.ValueBool())
}

type bindingNaming struct{}

func (bindingNaming) IdentitySchema() identityschema.Schema {
	return identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"vhost":            identityschema.StringAttribute{OptionalForImport: true, Description: "The virtual host. Defaults to `/`."},
		"source":           identityschema.StringAttribute{RequiredForImport: true, Description: "The exchange at which it starts."},
		"destination":      identityschema.StringAttribute{RequiredForImport: true, Description: "The queue or exchange to which it leads."},
		"destination_type": identityschema.StringAttribute{RequiredForImport: true, Description: "`queue` or `exchange`."},
		"properties_key":   identityschema.StringAttribute{RequiredForImport: true, Description: "The broker's handle on the routing key and arguments."},
	}}
}

func (bindingNaming) Import(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	names, parts := strings.Split(bindingIDFormat, "/"), strings.Split(req.ID, "/")
	if n := len(parts); n >= len(names) {
		parts = []string{unescapeBindingVhost.Replace(parts[0]), parts[1], strings.Join(parts[2:n-2], "/"), parts[n-2], parts[n-1]}
	} else if req.ID == "" && req.Identity != nil {
		parts = make([]string, len(names))
		for i, name := range names {
			var part types.String
			resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root(name), &part)...)
			parts[i] = part.ValueString()
		}
		parts[0] = cmp.Or(parts[0], tfkit.DefaultVhost)
	}
	if len(parts) != len(names) || parts[0] == "" || parts[3] != "queue" && parts[3] != "exchange" {
		resp.Diagnostics.AddError("Invalid import ID", "Write "+bindingIDFormat+", with / in the vhost as %2F, such as %2F/events/orders/queue/order.new. The properties key of an empty routing key is ~.")
		return
	}
	for i, name := range names {
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(name), parts[i])...)
		resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root(name), parts[i])...)
	}
}
