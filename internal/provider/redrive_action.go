package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type redriveAction struct{ *tfkit.Session }

type redriveModel struct {
	Vhost   types.String `tfsdk:"vhost"`
	Queue   types.String `tfsdk:"queue"`
	ToQueue types.String `tfsdk:"to_queue"`
	Reasons types.Set    `tfsdk:"reasons"`
	Limit   types.Int64  `tfsdk:"limit"`
}

const (
	progressInterval = 2 * time.Second
	// maxCauses bounds the warnings of one redrive, since messages can name any number of missing queues.
	maxCauses = 10
)

func (a *redriveAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_redrive"
}

func (a *redriveAction) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.Session, _ = req.ProviderData.(*tfkit.Session)
}

func (a *redriveAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Moves dead letters back to the queue where they last died, or to another, and to no other queue. It needs Terraform 1.14 and the broker's AMQP port.",
		Attributes: map[string]schema.Attribute{
			"vhost": schema.StringAttribute{Optional: true, Validators: tfkit.Reference("vhost"), MarkdownDescription: "The virtual host. Defaults to `/`."},
			"queue": schema.StringAttribute{Required: true, Validators: tfkit.Reference("queue"), MarkdownDescription: "The queue that holds the dead letters."},
			"to_queue": schema.StringAttribute{
				Optional: true, Validators: tfkit.Reference("queue"),
				MarkdownDescription: "The queue that gets them. Unset sends each to the queue where it last died, which for a retry ladder is the work queue.",
			},
			"reasons": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators:          []validator.Set{setvalidator.SizeAtLeast(1), setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfkit.OneOf("reason", topology.AllReasons...)...)},
				MarkdownDescription: "Move only the messages that last died for these reasons: `expired`, `rejected`, `maxlen`, `delivery_limit`. Unset moves all.",
			},
			"limit": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)},
				MarkdownDescription: "The most messages to move. Skipped ones do not count. Unset moves all that are there at the start.",
			},
		},
	}
}

func (a *redriveAction) ValidateConfig(ctx context.Context, req action.ValidateConfigRequest, resp *action.ValidateConfigResponse) {
	var m redriveModel
	if tfkit.OK(&resp.Diagnostics, req.Config.Get(ctx, &m)) && tfkit.Known(m.Queue) && m.Queue.Equal(m.ToQueue) {
		tfkit.Failed(&resp.Diagnostics, path.Root("to_queue"), change.RedriveToItself(m.Queue.ValueString()), "redrive")
	}
}

func (a *redriveAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	diags := &resp.Diagnostics
	var m redriveModel
	if !tfkit.OK(diags, req.Config.Get(ctx, &m)) {
		return
	}
	job := change.Redrive{Vhost: tfkit.VhostOf(m.Vhost), Queue: m.Queue.ValueString(), To: m.ToQueue.ValueString(), Limit: m.Limit.ValueInt64()}
	if !tfkit.OK(diags, m.Reasons.ElementsAs(ctx, &job.Reasons, false)) {
		return
	}
	var shown time.Time
	job.Progress = func(seen, total int64) {
		if time.Since(shown) > progressInterval {
			shown = time.Now()
			resp.SendProgress(action.InvokeProgressEvent{Message: fmt.Sprintf("Looked at %d of %s in %q", seen, change.Count(total, "message"), job.Queue)})
		}
	}
	result, err := a.Change.Redrive(ctx, job)
	resp.SendProgress(action.InvokeProgressEvent{Message: result.Summary()})
	causes := slices.Sorted(maps.Keys(result.Unplaced))
	for _, cause := range causes[:min(len(causes), maxCauses)] {
		diags.AddAttributeWarning(path.Root("queue"), fmt.Sprintf("Could not place %s of queue %q", change.Count(result.Unplaced[cause], "message"), job.Queue), "They stay there because "+cause+".")
	}
	tfkit.Failed(diags, path.Root("queue"), err, "finish the redrive of queue %q", job.Queue)
}
