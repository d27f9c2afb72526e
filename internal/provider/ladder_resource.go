package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type ladderResource struct{ tfkit.Resource }

func (r *ladderResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_retry_ladder"
}

func (r *ladderResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Back-off for one work queue. A message that its consumer rejects comes back after each delay in turn, and is then parked. It needs no plugin and no code in the consumer.",
		Blocks:              tfkit.TimeoutsBlock(ctx),
		Attributes: map[string]schema.Attribute{
			"id":    tfkit.IDAttribute("name@vhost"),
			"vhost": tfkit.VhostAttribute(),
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.Checked(topology.CheckLadderName), PlanModifiers: tfkit.Replaces(),
				MarkdownDescription: fmt.Sprintf("What the names of the ladder's queues and exchanges start with, in at most %d bytes. "+
					"It may be the work queue's name. Changing it replaces the ladder, under the delete guard.", topology.MaxLadderName),
			},
			"delays": schema.ListAttribute{
				Required: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.ValueStringsAre(tfkit.IsDuration()...)},
				MarkdownDescription: fmt.Sprintf("The wait before each retry: from 1 to %d durations, which may repeat. %s", topology.MaxDelays, durationHelp),
			},
			"queue_type":      queueTypeAttribute(),
			"force_destroy":   forceDestroyAttribute("messages are waiting or parked, or a queue still dead-letters into the ladder"),
			"allow_rebuild":   allowRebuildAttribute(),
			"target":          targetAttribute("The value for the work queue's `dead_letter`."),
			"parking_queue":   schema.StringAttribute{Computed: true, MarkdownDescription: "The queue that holds messages after their last retry, and those that expired, overflowed or passed a delivery limit."},
			"return_exchange": schema.StringAttribute{Computed: true, MarkdownDescription: "The exchange through which retries come back. A `rabbitmq_ttl_queue` binds itself to it; any other work queue needs a binding from it."},
			"pending":         pendingAttribute(),
		},
	}
}

func (r *ladderResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = byName.IdentitySchema()
}

func (r *ladderResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	byName.Import(ctx, req, resp)
}

// declaration returns the ladder for this broker. Without a type, it has the vhost's.
func (r *ladderResource) declaration(ctx context.Context, m ladderModel) (topology.Ladder, error) {
	info, err := r.Client.Info(ctx)
	l := m.ladder(info.Version)
	if err == nil && l.Type == "" {
		l.Type, err = typeFromVhost(ctx, r.Session, l.ParkingQueue())
	}
	return l, err
}

func (r *ladderResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ladderModel](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Create, tfkit.OtherTimeout, diags)
	defer cancel()
	l, err := r.declaration(ctx, m)
	if err == nil {
		err = r.Change.CreateLadder(ctx, l)
	}
	if tfkit.Failed(diags, path.Empty(), err, "create retry ladder %q", l.Name) && !errors.Is(err, change.ErrLeftBehind) {
		return
	}
	m.QueueType, m.ForceDestroy = types.StringValue(string(l.Type)), guardedIfTainted(m.ForceDestroy, err)
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *ladderResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ladderModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	if !r.Online() && !m.ID.IsNull() {
		return
	}
	var expected []topology.Ladder
	if !m.ID.IsNull() {
		l, err := r.declaration(ctx, m)
		if tfkit.Failed(diags, path.Empty(), err, "read retry ladder %q", m.name()) {
			return
		}
		expected = append(expected, l)
	}
	s, err := r.Change.ObserveLadder(ctx, m.key().Vhost, m.name(), expected...)
	if errors.Is(err, broker.ErrNotFound) {
		resp.State.RemoveResource(ctx)
		return
	}
	if err == nil {
		err = r.refresh(ctx, &m, s, diags)
	}
	if !tfkit.Failed(diags, path.Empty(), err, "read retry ladder %q", m.name()) {
		tfkit.Set(ctx, &resp.State, m, diags)
	}
}

// refresh takes the delays and the type from the broker on import only. A ladder has many parts that
// can differ, so afterwards every difference goes into pending.
func (r *ladderResource) refresh(ctx context.Context, m *ladderModel, s change.LadderState, diags *diag.Diagnostics) error {
	if m.ID.IsNull() {
		m.setDelays(s.Delays())
		m.QueueType = types.StringValue(string(s.Type()))
	}
	l, err := r.declaration(ctx, *m)
	if err != nil {
		return err
	}
	if queues := s.Returns(); len(queues) > 1 {
		refusal := change.SecondWorkQueue(l.Name, queues)
		diags.AddWarning(refusal.Summary, fmt.Sprintf("Several queues are bound to %q. %s", l.Name.Return(), refusal.Detail))
	}
	work, err := r.Change.LadderWork(ctx, s, l)
	m.compute()
	m.QueueType, m.Pending = types.StringValue(string(l.Type)), pendingValue(work)
	m.ForceDestroy, m.AllowRebuild = tfkit.OrFalse(m.ForceDestroy), tfkit.OrFalse(m.AllowRebuild)
	return err
}

func (r *ladderResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ladderModel](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Update, tfkit.UpdateTimeout, diags)
	defer cancel()
	l, err := r.declaration(ctx, m)
	if err == nil {
		err = r.Change.UpdateLadder(ctx, l, m.AllowRebuild.ValueBool())
	}
	if !tfkit.Failed(diags, path.Empty(), err, "update retry ladder %q", l.Name) {
		byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
		tfkit.Set(ctx, &resp.State, m, diags)
	}
}

func (r *ladderResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m := tfkit.Get[ladderModel](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Delete, tfkit.OtherTimeout, &resp.Diagnostics)
	defer cancel()
	err := r.Change.RemoveLadder(ctx, m.key().Vhost, m.name(), m.ForceDestroy.ValueBool())
	tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "destroy retry ladder %q", m.name())
}
