package provider

import (
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// settingsModel holds the typed settings of a queue or a policy.
type settingsModel struct {
	MessageTTL         types.String `tfsdk:"message_ttl"`
	Expires            types.String `tfsdk:"expires"`
	MaxLength          types.Int64  `tfsdk:"max_length"`
	MaxLengthBytes     types.Int64  `tfsdk:"max_length_bytes"`
	Overflow           types.String `tfsdk:"overflow"`
	DeliveryLimit      types.Int64  `tfsdk:"delivery_limit"`
	DeadLetter         types.Object `tfsdk:"dead_letter"`
	DeadLetterStrategy types.String `tfsdk:"dead_letter_strategy"`
}

const durationHelp = "Milliseconds (`20000`), or a duration with the units `ms`, `s`, `m`, `h` and `d` (`\"1h30m\"`); at most ten years."

// withSettings adds the attributes of settingsModel.
func withSettings(attributes map[string]schema.Attribute) map[string]schema.Attribute {
	maps.Copy(attributes, map[string]schema.Attribute{
		"message_ttl": schema.StringAttribute{
			Optional: true, Validators: tfkit.IsDuration(),
			MarkdownDescription: "How long a message may wait before it is dead-lettered, or discarded if there is no `dead_letter`. With `0`, it expires unless a consumer takes it at once. " + durationHelp,
		},
		"expires": schema.StringAttribute{
			Optional: true, Validators: tfkit.IsDuration(),
			MarkdownDescription: "How long the queue may go unused before the broker deletes it, **with its messages, dead-lettering none**. " + durationHelp,
		},
		"max_length":       schema.Int64Attribute{Optional: true, MarkdownDescription: "The most messages that may be ready in the queue."},
		"max_length_bytes": schema.Int64Attribute{Optional: true, MarkdownDescription: "The most bytes that the bodies of ready messages may add up to."},
		"overflow": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "What a full queue does: `drop-head` (the broker's default) dead-letters or discards the oldest message; `reject-publish` refuses the new one; " +
				"`reject-publish-dlx` (classic queues only) refuses and dead-letters the new one.",
		},
		"delivery_limit": schema.Int64Attribute{
			Optional: true,
			MarkdownDescription: "Quorum queues only: how often a message may be returned to the queue before it is dead-lettered or discarded. " +
				"Unset means 20 from RabbitMQ 4.0 and no limit before; `-1` means no limit and needs 4.0.",
		},
		"dead_letter": schema.SingleNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Where expired, rejected, overflowed and over-delivered messages go. The `target` of a route or a retry ladder fits here.",
			Attributes: map[string]schema.Attribute{
				"exchange":    schema.StringAttribute{Required: true, MarkdownDescription: "The dead-letter exchange, which must exist. `\"\"` is the default exchange."},
				"routing_key": schema.StringAttribute{Optional: true, MarkdownDescription: "Replaces each message's routing key. Unset keeps it; `\"\"` is the empty key."},
			},
		},
		"dead_letter_strategy": schema.StringAttribute{
			Optional: true,
			MarkdownDescription: "Quorum queues only: `at-most-once` (the broker's default), or `at-least-once`, which keeps a dead letter until its target has it, " +
				"and needs `dead_letter` and `overflow = \"reject-publish\"`.",
		},
	})
	return attributes
}

var targetTypes = map[string]attr.Type{"exchange": types.StringType, "routing_key": types.StringType}

// targetAttribute returns the attribute whose value fits any dead_letter.
func targetAttribute(description string) schema.ObjectAttribute {
	return schema.ObjectAttribute{Computed: true, AttributeTypes: targetTypes, MarkdownDescription: description}
}

// target returns a dead_letter or target value.
func target(exchange, routingKey topology.Value) types.Object {
	if !exchange.IsSet() {
		return types.ObjectNull(targetTypes)
	}
	return types.ObjectValueMust(targetTypes, map[string]attr.Value{"exchange": tfkit.Text(exchange), "routing_key": tfkit.Text(routingKey)})
}

func (m settingsModel) settings() topology.Settings {
	s := topology.Settings{
		topology.MessageTTL:         tfkit.Milliseconds(m.MessageTTL),
		topology.Expires:            tfkit.Milliseconds(m.Expires),
		topology.MaxLength:          tfkit.ValueOf(m.MaxLength),
		topology.MaxLengthBytes:     tfkit.ValueOf(m.MaxLengthBytes),
		topology.Overflow:           tfkit.ValueOf(m.Overflow),
		topology.DeliveryLimit:      tfkit.ValueOf(m.DeliveryLimit),
		topology.DeadLetterStrategy: tfkit.ValueOf(m.DeadLetterStrategy),
	}
	if deadLetter, known := tfkit.TableOf(m.DeadLetter); known {
		s[topology.DeadLetterExchange], s[topology.DeadLetterRoutingKey] = deadLetter["exchange"], deadLetter["routing_key"]
	} else if m.DeadLetter.IsUnknown() {
		s[topology.DeadLetterExchange], s[topology.DeadLetterRoutingKey] = topology.Unknown, topology.Unknown
	}
	maps.DeleteFunc(s, func(_ topology.Setting, v topology.Value) bool { return !v.IsSet() })
	return s
}

// refresh takes the broker's settings. One whose type does not fit its attribute is left null.
func (m *settingsModel) refresh(s topology.Settings) {
	*m = settingsModel{
		MessageTTL:         tfkit.Duration(s[topology.MessageTTL], m.MessageTTL),
		Expires:            tfkit.Duration(s[topology.Expires], m.Expires),
		MaxLength:          tfkit.Integer(s[topology.MaxLength]),
		MaxLengthBytes:     tfkit.Integer(s[topology.MaxLengthBytes]),
		Overflow:           tfkit.Text(s[topology.Overflow]),
		DeliveryLimit:      tfkit.Integer(s[topology.DeliveryLimit]),
		DeadLetter:         target(s[topology.DeadLetterExchange], s[topology.DeadLetterRoutingKey]),
		DeadLetterStrategy: tfkit.Text(s[topology.DeadLetterStrategy]),
	}
}

// keepSpelling plans nothing for a duration that is only written another way.
func (m *settingsModel) keepSpelling(prior settingsModel) {
	m.MessageTTL = tfkit.PlanDuration(m.MessageTTL, prior.MessageTTL)
	m.Expires = tfkit.PlanDuration(m.Expires, prior.Expires)
}

// settingPath returns the attribute of a setting that is given by its argument or its policy key.
func settingPath(field string) (path.Path, bool) {
	for _, s := range topology.AllSettings {
		if field == s.Argument() || field == s.Key() {
			// OpenTofu shows no line for a path inside dead_letter.
			outer, _, _ := strings.Cut(s.Attribute(), ".")
			return path.Root(outer), true
		}
	}
	return path.Empty(), false
}
