package provider

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type ttlQueueModel struct {
	settingsModel
	ID                   types.String   `tfsdk:"id"`
	Name                 types.String   `tfsdk:"name"`
	Vhost                types.String   `tfsdk:"vhost"`
	Type                 types.String   `tfsdk:"type"`
	Durable              types.Bool     `tfsdk:"durable"`
	MaxPriority          types.Int64    `tfsdk:"max_priority"`
	SingleActiveConsumer types.Bool     `tfsdk:"single_active_consumer"`
	Arguments            types.Dynamic  `tfsdk:"arguments"`
	Bindings             types.Dynamic  `tfsdk:"bindings"`
	ForceDestroy         types.Bool     `tfsdk:"force_destroy"`
	AllowRebuild         types.Bool     `tfsdk:"allow_rebuild"`
	DeclareArguments     types.String   `tfsdk:"declare_arguments"`
	Pending              types.String   `tfsdk:"pending"`
	Timeouts             timeouts.Value `tfsdk:"timeouts"`
}

func (m ttlQueueModel) key() tfkit.Key {
	return tfkit.Key{Vhost: tfkit.VhostOf(m.Vhost), Name: m.Name.ValueString()}
}

// typedArguments returns the arguments that have an attribute of their own.
func (m ttlQueueModel) typedArguments() topology.Table {
	return m.settings().Arguments().With(topology.Table{
		topology.ArgMaxPriority:          tfkit.ValueOf(m.MaxPriority),
		topology.ArgSingleActiveConsumer: tfkit.ValueOf(m.SingleActiveConsumer),
	})
}

// queue returns the declaration. An unknown type is "", and unknown values are topology.Unknown.
func (m ttlQueueModel) queue() topology.Queue {
	others, _ := tfkit.TableOf(m.Arguments)
	if tfkit.Underlying(m.Arguments).IsUnknown() {
		others["arguments"] = topology.Unknown
	}
	return topology.Queue{
		Vhost: m.key().Vhost, Name: m.key().Name, Type: topology.QueueType(m.Type.ValueString()),
		Durable: !tfkit.Known(m.Durable) || m.Durable.ValueBool(), Arguments: others.With(m.typedArguments()),
	}
}

func (m ttlQueueModel) bindings() []topology.Binding {
	bindings, _ := knownBindings(m.Bindings, m.key())
	return bindings
}

// refresh takes what the broker has. Bindings made elsewhere stay out, unless adopt is set.
// work is what an apply must do besides finishing a rebuild.
func (m *ttlQueueModel) refresh(o change.Observed, adopt bool, work []string) {
	if !o.Missing {
		m.settingsModel.refresh(o.Settings())
		m.Type, m.Durable = types.StringValue(string(o.Type)), types.BoolValue(o.Durable)
		m.MaxPriority = tfkit.Integer(o.Arguments[topology.ArgMaxPriority])
		m.SingleActiveConsumer = tfkit.Boolean(o.Arguments[topology.ArgSingleActiveConsumer])
		others := o.Arguments.With(nil)
		for key := range m.typedArguments() {
			delete(others, key)
		}
		m.Arguments = planArguments(tfkit.Dynamic(others.Value()), m.Arguments)
		m.DeclareArguments = declareArguments(o.Queue)
	}
	if !adopt {
		o.Bindings = topology.Among(m.bindings(), o.Bindings)
	}
	m.Bindings = planBindings(bindingsValue(o.Bindings), m.Bindings, m.key())
	m.ID = types.StringValue(m.key().ID())
	m.ForceDestroy, m.AllowRebuild = tfkit.OrFalse(m.ForceDestroy), tfkit.OrFalse(m.AllowRebuild)
	if o.Rebuilding {
		work = append(work, pendingRebuild)
	}
	m.Pending = pendingValue(work)
}

// plan fills in what is computed, and keeps from the prior state whatever means the same.
func (m *ttlQueueModel) plan(config, prior ttlQueueModel) {
	m.keepSpelling(prior.settingsModel)
	m.Type = planQueueType(config.Type, prior.Type)
	m.Arguments = planArguments(config.Arguments, prior.Arguments)
	m.Bindings = planBindings(config.Bindings, prior.Bindings, m.key())
	m.compute()
}

func (m *ttlQueueModel) compute() {
	m.ID, m.Pending, m.DeclareArguments = tfkit.PlanID(m.Vhost, m.Name), types.StringNull(), types.StringUnknown()
	if q := m.queue(); q.Type != "" && q.Arguments.Known() {
		m.DeclareArguments = declareArguments(q)
	}
}

// planArguments plans nothing for the same arguments as an object or a map, and takes null as none.
func planArguments(config, prior types.Dynamic) types.Dynamic {
	if tfkit.Underlying(config).IsNull() {
		config = tfkit.Dynamic(topology.Table{}.Value())
	}
	if want := tfkit.ValueOf(config); want.Known() && want == tfkit.ValueOf(prior) {
		return prior
	}
	return config
}

// ttlQueuePath returns the attribute behind a queue argument or a topology field.
func ttlQueuePath(field string) path.Path {
	if p, ok := typedArgumentPath(field); ok {
		return p
	}
	if field == topology.FieldDurable {
		return path.Root("durable")
	}
	return path.Root("arguments")
}

func typedArgumentPath(argument string) (path.Path, bool) {
	switch argument {
	case topology.ArgQueueType:
		return path.Root("type"), true
	case topology.ArgMaxPriority:
		return path.Root("max_priority"), true
	case topology.ArgSingleActiveConsumer:
		return path.Root("single_active_consumer"), true
	}
	return settingPath(argument)
}

// validate applies every rule that needs no broker.
func (m ttlQueueModel) validate(diags *diag.Diagnostics) {
	at := path.Root("arguments")
	others, ok := tfkit.TableOf(m.Arguments)
	if !ok && tfkit.Known(tfkit.Underlying(m.Arguments)) {
		diags.AddAttributeError(at, "Invalid arguments", `It is not an object. Write arguments = { "x-name" = value }, without jsonencode.`)
	}
	for _, key := range others.Keys() {
		meant, misspelt := topology.MisspeltArgument(key)
		if !misspelt {
			meant = key
		}
		if p, typed := typedArgumentPath(meant); typed {
			cause := "has an attribute of its own, which is checked"
			if misspelt {
				cause = fmt.Sprintf("looks like a misspelt %s, and the broker would ignore it", meant)
			}
			diags.AddAttributeError(at, fmt.Sprintf("Use %s instead of argument %q", p, key), fmt.Sprintf("%q %s. Remove it from arguments and set %s.", key, cause, p))
		}
	}
	if !diags.HasError() {
		tfkit.Report(diags, topology.CheckQueue(m.queue(), topology.Version{}), topology.Ignored, ttlQueuePath)
	}
	parseBindings(m.Bindings, m.key(), diags)
}
