package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type queueDataSource struct{ tfkit.DataSource }

type queueDataModel struct {
	settingsModel
	ID               types.String `tfsdk:"id"`
	Name             types.String `tfsdk:"name"`
	Vhost            types.String `tfsdk:"vhost"`
	Type             types.String `tfsdk:"type"`
	Durable          types.Bool   `tfsdk:"durable"`
	AutoDelete       types.Bool   `tfsdk:"auto_delete"`
	DeclareArguments types.String `tfsdk:"declare_arguments"`
	Policy           types.String `tfsdk:"policy"`
	OperatorPolicy   types.String `tfsdk:"operator_policy"`
	Sources          types.Map    `tfsdk:"sources"`
	Messages         types.Int64  `tfsdk:"messages"`
	Ready            types.Int64  `tfsdk:"messages_ready"`
	Unacked          types.Int64  `tfsdk:"messages_unacknowledged"`
	Consumers        types.Int64  `tfsdk:"consumers"`
}

var sourceType = types.ObjectType{AttrTypes: map[string]attr.Type{"origin": types.StringType, "policy": types.StringType}}

func (d *queueDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_queue"
}

func (d *queueDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	number := func(description string) schema.Attribute {
		return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "A queue's type and counts, and each setting that is in force on it with where it comes from. Reading touches no message and does not keep an expiring queue alive.",
		Attributes: map[string]schema.Attribute{
			"name":  schema.StringAttribute{Required: true, Validators: tfkit.Reference("queue"), MarkdownDescription: "The queue's name."},
			"vhost": schema.StringAttribute{Optional: true, Computed: true, Validators: tfkit.Reference("vhost"), MarkdownDescription: "The virtual host. Defaults to `/`."},

			"id":                text("`name@vhost`."),
			"type":              text("`classic`, `quorum` or `stream`."),
			"durable":           schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the queue survives a restart of the broker."},
			"auto_delete":       schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the queue goes when its last consumer does."},
			"declare_arguments": schema.StringAttribute{Computed: true, MarkdownDescription: declareArgumentsHelp},
			"policy":            text("The policy that applies, or null."),
			"operator_policy":   text("The operator policy that applies, or null."),

			"message_ttl":          text("How long a new message may wait, such as `\"1h30m\"`; null for no limit."),
			"expires":              text("How long the queue may go unused before the broker deletes it; null for no limit."),
			"max_length":           number("The most ready messages; null for no limit."),
			"max_length_bytes":     number("The most bytes in ready messages; null for no limit."),
			"overflow":             text("What the queue does when it is full; null where nothing sets it, which means `drop-head`."),
			"delivery_limit":       number("How often a message may be returned to the queue; null or `-1` for no limit."),
			"dead_letter":          schema.ObjectAttribute{Computed: true, AttributeTypes: targetTypes, MarkdownDescription: "The `exchange` and `routing_key` of dead letters; null if they are discarded."},
			"dead_letter_strategy": text("How dead letters are sent; null where nothing sets it, which means `at-most-once`."),
			"sources": schema.MapAttribute{
				Computed: true, ElementType: sourceType,
				MarkdownDescription: "For each setting that is not null, its `origin` (`argument`, `policy`, `operator policy` or `default`) and the name of the `policy` behind it. " +
					"The keys are the attributes' names, with `dead_letter_exchange` and `dead_letter_routing_key` apart. " +
					"A value that the broker accepts and cannot honour gives way to the `default`.",
			},

			"messages":                number("All messages, with any dead letters that are held for at-least-once delivery. " + countHelp),
			"messages_ready":          number("The messages that wait for a consumer. " + countHelp),
			"messages_unacknowledged": number("The messages that consumers hold. " + countHelp),
			"consumers":               number("The consumers, as of about 10 seconds ago at most; null before the broker's first statistics on the queue."),
		},
	}
}

const countHelp = "Live for a classic queue, and some seconds old for the other types; null while the broker has no count."

func (d *queueDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var m queueDataModel
	if !tfkit.OK(diags, req.Config.Get(ctx, &m)) {
		return
	}
	key, view := tfkit.Key{Vhost: tfkit.VhostOf(m.Vhost), Name: m.Name.ValueString()}, d.Client.View()
	var (
		q        broker.QueueState
		stats    broker.Stats
		info     broker.Info
		policies []topology.Policy
	)
	err := change.Together(
		func() (err error) { q, err = view.QueueWithTotals(ctx, key.Vhost, key.Name); return err },
		func() (err error) { stats, err = view.QueueStats(ctx, key.Vhost, key.Name); return err },
		func() (err error) { policies, err = view.Policies(ctx, key.Vhost); return err },
		func() (err error) { info, err = view.Info(ctx); return err },
	)
	if errors.Is(err, broker.ErrNotFound) {
		err = &change.Refusal{
			Summary: fmt.Sprintf("Queue %q does not exist in vhost %q", key.Name, key.Vhost),
			Detail:  "Check the names, or refer to the resource that makes the queue so that it comes first.",
		}
	}
	if tfkit.Failed(diags, path.Root("name"), err, "read queue %q", key.Name) {
		return
	}
	m.ID, m.Vhost = types.StringValue(key.ID()), types.StringValue(key.Vhost)
	m.setQueue(q.Queue, topology.InForce(q.Queue, policies, info.Version))
	// Until its first report, a queue of the other types gives zeros.
	if q.Totals != nil && (q.Type == topology.Classic || stats.Known || q.Totals.Messages > 0) {
		m.Messages, m.Ready, m.Unacked = types.Int64Value(q.Totals.Messages), types.Int64Value(q.Totals.Ready), types.Int64Value(q.Totals.Unacked)
	}
	if stats.Known {
		m.Consumers = types.Int64Value(stats.Consumers)
	}
	diags.Append(resp.State.Set(ctx, &m)...)
}

func (m *queueDataModel) setQueue(q topology.Queue, inForce topology.Effective) {
	m.Type, m.Durable, m.AutoDelete = types.StringValue(string(q.Type)), types.BoolValue(q.Durable), types.BoolValue(q.AutoDelete)
	m.DeclareArguments = declareArguments(q)
	m.Policy, m.OperatorPolicy = nameOrNull(inForce.Policy.Name), nameOrNull(inForce.OperatorPolicy.Name)
	settings, sources := topology.Settings{}, map[string]attr.Value{}
	for setting, source := range inForce.Honoured() {
		settings[setting] = source.Value
		sources[strings.ReplaceAll(setting.Key(), "-", "_")] = types.ObjectValueMust(sourceType.AttrTypes, map[string]attr.Value{
			"origin": types.StringValue(string(source.Origin)), "policy": nameOrNull(source.Policy),
		})
	}
	m.refresh(settings)
	m.Sources = types.MapValueMust(sourceType, sources)
}

func nameOrNull(name string) types.String {
	if name == "" {
		return types.StringNull()
	}
	return types.StringValue(name)
}
