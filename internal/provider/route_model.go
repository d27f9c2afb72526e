package provider

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type routeModel struct {
	ID             types.String   `tfsdk:"id"`
	Vhost          types.String   `tfsdk:"vhost"`
	Exchange       types.String   `tfsdk:"exchange"`
	ExchangeType   types.String   `tfsdk:"exchange_type"`
	RoutingKey     types.String   `tfsdk:"routing_key"`
	Reasons        types.Set      `tfsdk:"reasons"`
	Queue          types.String   `tfsdk:"queue"`
	QueueType      types.String   `tfsdk:"queue_type"`
	MessageTTL     types.String   `tfsdk:"message_ttl"`
	MaxLength      types.Int64    `tfsdk:"max_length"`
	MaxLengthBytes types.Int64    `tfsdk:"max_length_bytes"`
	ForceDestroy   types.Bool     `tfsdk:"force_destroy"`
	AllowRebuild   types.Bool     `tfsdk:"allow_rebuild"`
	Target         types.Object   `tfsdk:"target"`
	Pending        types.String   `tfsdk:"pending"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`
}

// routeMemory is what a route keeps in private state.
type routeMemory struct {
	// Retired holds the bindings of earlier paths, which stay while a queue needs them.
	Retired []retiredBinding `json:"retired,omitempty"`
	// Arguments holds the queue's arguments that the route has no attribute for. A rebuild keeps them.
	Arguments topology.Table `json:"arguments,omitempty"`
}

type retiredBinding struct {
	Exchange   string         `json:"exchange"`
	RoutingKey string         `json:"routing_key"`
	Arguments  topology.Table `json:"arguments,omitempty"`
}

const routePrivate = tfkit.Private[routeMemory]("route")

func (mem routeMemory) retired(queue tfkit.Key) []topology.Binding {
	var bindings []topology.Binding
	for _, b := range mem.Retired {
		bindings = append(bindings, topology.Binding{Vhost: queue.Vhost, Source: b.Exchange, Destination: queue.Name, RoutingKey: b.RoutingKey, Arguments: b.Arguments})
	}
	return bindings
}

func (mem *routeMemory) retire(bindings []topology.Binding) {
	mem.Retired = nil
	for _, b := range bindings {
		mem.Retired = append(mem.Retired, retiredBinding{b.Source, b.RoutingKey, b.Arguments})
	}
}

func (m routeModel) key() tfkit.Key {
	return tfkit.Key{Vhost: tfkit.VhostOf(m.Vhost), Name: m.Queue.ValueString()}
}

func (m routeModel) arguments() topology.Table {
	return topology.Settings{
		topology.MessageTTL:     tfkit.Milliseconds(m.MessageTTL),
		topology.MaxLength:      tfkit.ValueOf(m.MaxLength),
		topology.MaxLengthBytes: tfkit.ValueOf(m.MaxLengthBytes),
	}.Arguments()
}

// queue returns the dead-letter queue's declaration, with the given other arguments.
func (m routeModel) queue(others topology.Table) topology.Queue {
	return topology.Queue{
		Vhost: m.key().Vhost, Name: m.key().Name, Type: topology.QueueType(m.QueueType.ValueString()),
		Durable: true, Arguments: others.With(m.arguments()),
	}
}

// redeclared returns the declaration that a queue which was had needs under this model.
func (m routeModel) redeclared(had topology.Queue, others topology.Table, v topology.Version) topology.Queue {
	want := m.queue(others)
	if len(had.Differences(want)) == 0 {
		return want
	}
	if want.Type != topology.Quorum {
		delete(want.Arguments, topology.DeliveryLimit.Argument())
	}
	want.Arguments = topology.KeepingArguments(want.Type, v).With(want.Arguments)
	return want
}

func (m routeModel) otherArguments(q topology.Queue) topology.Table {
	others, own := maps.Clone(q.Arguments), m.arguments()
	maps.DeleteFunc(others, func(key string, _ topology.Value) bool { return own[key].IsSet() })
	return others
}

func (m routeModel) path() topology.Path {
	p := topology.Path{Exchange: m.Exchange.ValueString(), Type: topology.ExchangeType(m.ExchangeType.ValueString()), RoutingKey: tfkit.ValueOf(m.RoutingKey)}
	for _, reason := range topology.AllReasons {
		if slices.ContainsFunc(m.Reasons.Elements(), types.StringValue(reason).Equal) {
			p.Reasons = append(p.Reasons, reason)
		}
	}
	return p.WithDefaults()
}

// bindings returns none for a route that was imported without a path.
func (m routeModel) bindings() []topology.Binding {
	if m.Exchange.IsNull() {
		return nil
	}
	return m.path().Bindings(m.key().Vhost, m.key().Name)
}

func (m routeModel) pathKnown() bool {
	return tfkit.Known(m.Vhost, m.Queue, m.Exchange) && m.shapeKnown()
}

func (m routeModel) shapeKnown() bool {
	return !m.ExchangeType.IsUnknown() && !m.RoutingKey.IsUnknown() && tfkit.ValueOf(m.Reasons) != topology.Unknown
}

func (m *routeModel) setPath(p topology.Path) {
	m.Exchange, m.ExchangeType, m.RoutingKey = types.StringValue(p.Exchange), types.StringValue(string(p.Type)), tfkit.Text(p.RoutingKey)
	m.Target = target(topology.String(p.Exchange), p.TargetKey())
	m.Reasons = types.SetNull(types.StringType)
	if len(p.Reasons) > 0 {
		reasons := make([]attr.Value, len(p.Reasons))
		for i, reason := range p.Reasons {
			reasons[i] = types.StringValue(reason)
		}
		m.Reasons = types.SetValueMust(types.StringType, reasons)
	}
}

// refreshQueue takes the queue's declaration from the broker.
func (m *routeModel) refreshQueue(q topology.Queue) {
	s := q.Settings()
	m.QueueType = types.StringValue(string(q.Type))
	m.MessageTTL = tfkit.Duration(s[topology.MessageTTL], m.MessageTTL)
	m.MaxLength, m.MaxLengthBytes = tfkit.Integer(s[topology.MaxLength]), tfkit.Integer(s[topology.MaxLengthBytes])
}

// plan fills in what is computed. target is known at plan, so that queues which use it can be checked.
func (m *routeModel) plan(config, prior routeModel) {
	m.MessageTTL = tfkit.PlanDuration(m.MessageTTL, prior.MessageTTL)
	m.QueueType = planQueueType(config.QueueType, prior.QueueType)
	m.ID, m.Pending = tfkit.PlanID(m.Vhost, m.Queue), types.StringNull()
	if config.shapeKnown() {
		p := config.path()
		m.ExchangeType, m.RoutingKey = types.StringValue(string(p.Type)), tfkit.Text(p.RoutingKey)
		m.Target = target(tfkit.ValueOf(m.Exchange), p.TargetKey())
		return
	}
	if config.ExchangeType.IsNull() {
		m.ExchangeType = types.StringUnknown()
	}
	if config.RoutingKey.IsNull() {
		m.RoutingKey = types.StringUnknown()
	}
	m.Target = target(tfkit.ValueOf(m.Exchange), topology.Unknown)
}

func routePath(field string) path.Path {
	if p, ok := settingPath(field); ok && field != topology.DeliveryLimit.Argument() {
		return p
	}
	return path.Root("queue_type")
}

// validate applies every rule that needs no broker.
func (m routeModel) validate(diags *diag.Diagnostics) {
	tfkit.Report(diags, topology.CheckQueue(m.queue(nil), topology.Version{}), topology.Ignored, routePath)
	for _, s := range []topology.Setting{topology.MessageTTL, topology.MaxLength, topology.MaxLengthBytes} {
		if m.arguments()[s.Argument()] == topology.Int(0) {
			diags.AddAttributeWarning(routePath(s.Argument()), "The route keeps no dead letter",
				"With "+s.Attribute()+" = 0, each one is discarded unless a consumer takes it at once. Leave it unset for no limit.")
		}
	}
	hasReasons := tfkit.Known(m.Reasons)
	switch kind := topology.ExchangeType(m.ExchangeType.ValueString()); {
	case hasReasons && len(m.Reasons.Elements()) == 0:
		diags.AddAttributeError(path.Root("reasons"), "No reasons", "An empty set would route nothing. Name at least one, or leave reasons unset to take every dead letter.")
	case hasReasons && kind != "" && kind != topology.Headers:
		diags.AddAttributeError(path.Root("exchange_type"), "Routing by reason needs a headers exchange", "The reason is a header of the dead letter. Remove exchange_type.")
	case kind == topology.Direct && m.RoutingKey.IsNull():
		diags.AddAttributeError(path.Root("routing_key"), "A direct exchange needs a routing key",
			"Without one, dead letters keep their own keys, match no binding and are dropped. Set routing_key, or use a fanout exchange.")
	}
}
