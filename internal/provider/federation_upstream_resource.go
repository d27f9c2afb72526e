package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type federationUpstreamModel struct {
	namedModel
	Component  types.String   `tfsdk:"component"`
	Definition []types.Object `tfsdk:"definition"`
}

var upstreamKind = parameterKind{component: "federation-upstream", block: "definition", fields: map[string]parameterField{
	"uri":             uriField("uri", "The AMQP URI of the upstream."),
	"ack_mode":        ackModeField(),
	"prefetch_count":  {key: "prefetch-count", schema: tfkit.OptionalCount(1000, "The most unacknowledged messages in flight. Defaults to 1000.")},
	"reconnect_delay": {key: "reconnect-delay", sendZero: true, schema: tfkit.OptionalCount(5, "Seconds to wait before connecting again. Defaults to 5.")},
	"trust_user_id":   {key: "trust-user-id", sendZero: true, schema: tfkit.Flag(false, "Pass on each message's validated user ID. Defaults to `false`.")},
	"exchange":        {key: "exchange", schema: tfkit.OptionalText("", "For exchanges: the upstream exchange. Unset takes the federated one's name.")},
	"max_hops":        {key: "max-hops", schema: tfkit.OptionalCount(1, "For exchanges: the most links that a message crosses. Defaults to 1.")},
	"expires":         {key: "expires", schema: tfkit.OptionalCount(0, "For exchanges: the milliseconds for which the upstream's queue outlives a lost link. Unset or 0 is for ever.")},
	"message_ttl":     {key: "message-ttl", schema: tfkit.OptionalCount(0, "For exchanges: the milliseconds that a message may wait in the upstream's queue. Unset or 0 is for ever.")},
	"queue":           {key: "queue", schema: tfkit.OptionalText("", "For queues: the upstream queue. Unset takes the federated one's name.")},
}}

func newFederationUpstreamResource() func() resource.Resource {
	return tfkit.NewObjectResource[federationUpstreamModel](tfkit.ObjectType{Name: "federation_upstream", Naming: byName, Schema: schema.Schema{
		MarkdownDescription: "An upstream that federated exchanges and queues get messages from. A policy puts it to use. It needs the `rabbitmq_federation` plugin.",
		Attributes: withName("upstream", tfkit.Reference("upstream"), map[string]schema.Attribute{
			"component": schema.StringAttribute{Computed: true, Default: stringdefault.StaticString(upstreamKind.component), MarkdownDescription: "Always `federation-upstream`."},
		}),
		Blocks: upstreamKind.blocks("The link's settings."),
	}})
}

func (m *federationUpstreamModel) Label() string { return m.label("federation upstream") }

func (m *federationUpstreamModel) parameter() topology.Parameter {
	return upstreamKind.parameter(m.key(), m.Definition)
}

func (m *federationUpstreamModel) Validate(diags *diag.Diagnostics) {
	upstreamKind.validate(m.Definition, diags)
	// Both become arguments of the upstream's queue.
	v := m.parameter().Value
	settings := topology.Settings{topology.MessageTTL: v[topology.MessageTTL.Key()], topology.Expires: v[topology.Expires.Key()]}
	reportLeniently(diags, topology.CheckSettingValues(settings, topology.Setting.Key, topology.Version{}), tfkit.At(path.Empty()))
}

func (m *federationUpstreamModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	m.Component = types.StringValue(upstreamKind.component)
	return upstreamKind.read(ctx, from, m.key(), &m.Definition)
}

func (m *federationUpstreamModel) Create(ctx context.Context, c tfkit.Call) error {
	return c.Change.CreateParameter(ctx, m.parameter())
}

func (m *federationUpstreamModel) Update(ctx context.Context, c tfkit.Call, prior federationUpstreamModel) error {
	return c.Change.UpdateParameter(ctx, prior.parameter(), m.parameter())
}

func (m *federationUpstreamModel) Delete(ctx context.Context, c tfkit.Call) error {
	return c.Client.DeleteParameter(ctx, upstreamKind.component, m.key().Vhost, m.key().Name)
}
