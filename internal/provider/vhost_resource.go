package provider

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type vhostModel struct {
	globalModel
	Description      types.String `tfsdk:"description"`
	DefaultQueueType types.String `tfsdk:"default_queue_type"`
	Tracing          types.Bool   `tfsdk:"tracing"`
	MaxConnections   types.String `tfsdk:"max_connections"`
	MaxQueues        types.String `tfsdk:"max_queues"`
	ForceDestroy     types.Bool   `tfsdk:"force_destroy"`
}

func newVhostResource() func() resource.Resource {
	return tfkit.NewObjectResource[vhostModel](tfkit.ObjectType{Name: "vhost", Naming: tfkit.GlobalName("vhost"), Schema: schema.Schema{
		MarkdownDescription: "A virtual host. It is not destroyed while one of its queues holds messages. The broker's own `/` can be named here, and is deleted only with `force_destroy`.",
		Attributes: map[string]schema.Attribute{
			"id":          tfkit.IDAttribute("name"),
			"name":        tfkit.NameAttribute("The vhost's name. Changing it replaces the vhost, under the delete guard.", tfkit.Reference("vhost")),
			"description": tfkit.OptionalText("", "A description for people."),
			"default_queue_type": schema.StringAttribute{
				Optional: true, Computed: true, Validators: tfkit.Checked(checkDefaultQueueType),
				MarkdownDescription: "The type of queues that are declared without one: `classic`, `quorum` or `stream`. Unset leaves it as it is.",
			},
			"tracing":         tfkit.Flag(false, "Whether the firehose tracer is on. Defaults to `false`."),
			"max_connections": limitAttribute("The most client connections. Unset or negative is no limit."),
			"max_queues":      limitAttribute("The most queues. Unset or negative is no limit."),
			"force_destroy":   forceDestroyAttribute("a queue in the vhost holds messages"),
		},
	}})
}

func checkDefaultQueueType(kind string) topology.Problems {
	if kind == "" || kind == "undefined" {
		return nil
	}
	return checkQueueType("default_queue_type", kind)
}

func (m *vhostModel) Label() string { return "vhost " + m.Name.String() }

func (m *vhostModel) vhost() topology.Vhost {
	return topology.Vhost{
		Name: m.Name.ValueString(), Description: m.Description.ValueString(), Tracing: m.Tracing.ValueBool(),
		DefaultQueueType: strings.TrimPrefix(m.DefaultQueueType.ValueString(), "undefined"),
		Limits:           topology.Table{}.With(topology.Table{topology.MaxConnections: limitValue(m.MaxConnections), topology.MaxQueues: limitValue(m.MaxQueues)}),
	}
}

func (m *vhostModel) Plan(ctx context.Context, c tfkit.Call, prior *vhostModel) {
	var kind types.String
	c.Diags.Append(c.Config.GetAttribute(ctx, path.Root("default_queue_type"), &kind)...)
	if prior != nil && !kind.IsUnknown() && m.vhost().DefaultQueueType == "" && (kind.IsNull() || !prior.DefaultQueueType.IsNull()) {
		m.DefaultQueueType = prior.DefaultQueueType
	}
}

func (m *vhostModel) PlanRemoval(ctx context.Context, c tfkit.Call) {
	// This is advice only: the guard in Delete reports what cannot be read.
	queues, _ := c.Client.QueuesWithTotals(ctx, m.Name.ValueString())
	i := slices.IndexFunc(queues, func(q broker.QueueState) bool { return q.Totals != nil && q.Totals.Messages > 0 })
	if i < 0 || m.stays() {
		return
	}
	busy := &change.BusyError{Queue: queues[i].Name, Totals: *queues[i].Totals}
	refusal := change.VhostInUse(m.Name.ValueString(), busy)
	if m.ForceDestroy.ValueBool() {
		c.Diags.AddWarning(refusal.Summary, busy.Error()+". force_destroy is set, so apply will destroy the vhost all the same.")
	} else {
		c.Diags.AddWarning(refusal.Summary, "If that still holds, apply will refuse. "+refusal.Detail)
	}
}

func (m *vhostModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	v, err := from.Vhost(ctx, m.Name.ValueString())
	if err != nil {
		return err
	}
	m.Description, m.DefaultQueueType, m.Tracing = types.StringValue(v.Description), types.StringValue(v.DefaultQueueType), types.BoolValue(v.Tracing)
	m.MaxConnections, m.MaxQueues = limitText(v.Limits[topology.MaxConnections], m.MaxConnections), limitText(v.Limits[topology.MaxQueues], m.MaxQueues)
	m.ForceDestroy = tfkit.OrFalse(m.ForceDestroy)
	return nil
}

func (m *vhostModel) Create(ctx context.Context, c tfkit.Call) error {
	err := c.Change.CreateVhost(ctx, m.vhost())
	if m.DefaultQueueType.IsUnknown() {
		// If this read fails, the next refresh fills the type in.
		made, _ := c.Client.Vhost(ctx, m.Name.ValueString())
		m.DefaultQueueType = types.StringValue(made.DefaultQueueType)
	}
	return err
}

func (m *vhostModel) Update(ctx context.Context, c tfkit.Call, _ vhostModel) error {
	return c.Change.UpdateVhost(ctx, m.vhost())
}

// stays reports whether destroying the resource leaves the vhost, which Terraform did not make.
func (m *vhostModel) stays() bool {
	return m.Name.ValueString() == change.RootVhost && !m.ForceDestroy.ValueBool()
}

func (m *vhostModel) Delete(ctx context.Context, c tfkit.Call) error {
	if m.stays() {
		c.Diags.AddWarning("Left on the broker: "+m.Label(), "It is the broker's own. The resource has left the state; only one with force_destroy = true deletes this vhost.")
		return nil
	}
	return c.Change.DeleteVhost(ctx, m.Name.ValueString(), m.ForceDestroy.ValueBool())
}
