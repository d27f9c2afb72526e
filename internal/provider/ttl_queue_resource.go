package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type ttlQueueResource struct{ tfkit.Resource }

const byName = tfkit.KeyAttribute("name")

// importReads counts down the reads after an import: the import's own, the first apply's, and one
// that ends the count. An import takes in every binding of the queue, so until an apply has passed,
// one that the configuration lacks is someone else's and is left on the broker.
const (
	importReads  = tfkit.Private[int]("import_reads")
	justImported = 3
)

func (r *ttlQueueResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_ttl_queue"
}

func (r *ttlQueueResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A queue with typed time-to-live, length and dead-letter settings, and its bindings. A change of settings rebuilds the queue in place without losing a message or a binding.",
		Blocks:              tfkit.TimeoutsBlock(ctx),
		Attributes: withSettings(map[string]schema.Attribute{
			"id":    tfkit.IDAttribute("name@vhost"),
			"vhost": tfkit.VhostAttribute(),
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.NewName("queue"), PlanModifiers: tfkit.Replaces(),
				MarkdownDescription: "The queue's name. Changing it replaces the queue, under the delete guard.",
			},
			"type":                   queueTypeAttribute(),
			"durable":                tfkit.Flag(true, "Whether the queue survives a restart of the broker. Defaults to `true`."),
			"max_priority":           schema.Int64Attribute{Optional: true, MarkdownDescription: "Classic queues only: the highest message priority, from 0 to 255."},
			"single_active_consumer": schema.BoolAttribute{Optional: true, MarkdownDescription: "Deliver to one consumer at a time. To a redeclaring application, `false` differs from unset."},
			"arguments": schema.DynamicAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "Any other queue arguments, as an object. Numbers, booleans and strings keep their types.",
			},
			"bindings": schema.DynamicAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "A list of objects with `exchange`, an optional `routing_key` and optional `arguments`, whose values keep their types. Bindings made elsewhere are left alone.",
			},
			"force_destroy":     forceDestroyAttribute(queueInUse),
			"allow_rebuild":     allowRebuildAttribute(),
			"declare_arguments": schema.StringAttribute{Computed: true, MarkdownDescription: declareArgumentsHelp},
			"pending":           pendingAttribute(),
		}),
	}
}

func (r *ttlQueueResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = byName.IdentitySchema()
}

func (r *ttlQueueResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	byName.Import(ctx, req, resp)
	importReads.Set(ctx, resp.Private, justImported, &resp.Diagnostics)
}

func (r *ttlQueueResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ttlQueueModel](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Create, tfkit.OtherTimeout, diags)
	defer cancel()
	q, err := r.check(ctx, m, m.Type.IsUnknown(), diags)
	if diags.HasError() {
		return
	}
	if err == nil {
		err = r.Change.OnLadder(ctx, q, func(returns []topology.Binding) error {
			saveReturns(ctx, resp.Private, returns, diags)
			return r.Change.CreateQueue(ctx, q, append(m.bindings(), returns...), func() error { return r.Change.RequireDeadLetterExchange(ctx, q.Vhost, q.Settings()) })
		})
	}
	if tfkit.Failed(diags, path.Empty(), err, "create queue %q", q.Name) && !errors.Is(err, change.ErrLeftBehind) {
		return
	}
	m.Type, m.ForceDestroy = types.StringValue(string(q.Type)), guardedIfTainted(m.ForceDestroy, err)
	m.compute()
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *ttlQueueResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ttlQueueModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	prior := m
	key := m.key()
	byName.SetIdentity(ctx, resp.Identity, key, diags)
	reads := importReads.Get(ctx, req.Private, diags)
	o, found := observeQueue(ctx, r.Session, key, m.bindings(), m.ID.IsNull(), resp)
	if !found {
		return
	}
	if o.AutoDelete {
		diags.AddWarning(fmt.Sprintf("Queue %q is auto-delete", key.Name), "rabbitmq_ttl_queue has no such setting, so a rebuild would drop the flag. Use rabbitmq_queue to keep it.")
	}
	declared := o.Queue
	if o.Missing {
		declared = m.queue()
	}
	returns, work, err := observeReturns(ctx, r.Session, declared, loadReturns(ctx, req.Private, key, diags), o.Bindings)
	if tfkit.Failed(diags, path.Empty(), err, "read the retry ladder of queue %q", key.Name) {
		return
	}
	o.Bindings = topology.Without(o.Bindings, topology.Without(returns, m.bindings()))
	m.refresh(o, reads == justImported, work)
	saveReturns(ctx, resp.Private, returns, diags)
	importReads.Set(ctx, resp.Private, max(reads-1, 0), diags)
	tfkit.Save(ctx, &resp.State, prior, m, diags)
}

func (r *ttlQueueResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	m, prior := tfkit.Get[ttlQueueModel](ctx, req.Plan, diags), tfkit.Get[ttlQueueModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Update, tfkit.UpdateTimeout, diags)
	defer cancel()
	had, returned := prior.bindings(), loadReturns(ctx, req.Private, m.key(), diags)
	if importReads.Get(ctx, req.Private, diags) > 0 {
		had = topology.Among(had, m.bindings())
	}
	update := func(returns []topology.Binding) error {
		err := r.update(ctx, m, prior, append(had, returned...), append(m.bindings(), returns...), diags)
		if err == nil && !diags.HasError() {
			saveReturns(ctx, resp.Private, returns, diags)
		}
		return err
	}
	var err error
	if prior.Pending.IsNull() && deadLetterExchange(prior.queue()) == deadLetterExchange(m.queue()) {
		err = update(returned)
	} else {
		err = r.Change.OnLadder(ctx, m.queue(), update)
	}
	if tfkit.Failed(diags, path.Empty(), err, "update queue %q", m.key().Name) || diags.HasError() {
		return
	}
	m.compute()
	importReads.Set(ctx, resp.Private, 0, diags)
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *ttlQueueResource) update(ctx context.Context, m, prior ttlQueueModel, had, want []topology.Binding, diags *diag.Diagnostics) error {
	err := r.Change.RequireSources(ctx, topology.Without(want, had))
	if err == nil && (isRebuilding(prior.Pending) || len(prior.queue().Differences(m.queue())) > 0) {
		err = r.rebuild(ctx, m, isRebuilding(prior.Pending), diags)
	}
	if err != nil || diags.HasError() {
		return err
	}
	return r.Change.Rebind(ctx, had, want)
}

func (r *ttlQueueResource) rebuild(ctx context.Context, m ttlQueueModel, resuming bool, diags *diag.Diagnostics) error {
	q, err := r.check(ctx, m, false, diags)
	if err == nil && !resuming {
		err = r.Change.RequireDeadLetterExchange(ctx, q.Vhost, q.Settings())
	}
	if err != nil || diags.HasError() {
		return err
	}
	return r.Change.Rebuild(ctx, q, m.AllowRebuild.ValueBool())
}

func (r *ttlQueueResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m := tfkit.Get[ttlQueueModel](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Delete, tfkit.OtherTimeout, &resp.Diagnostics)
	defer cancel()
	own := append(m.bindings(), loadReturns(ctx, req.Private, m.key(), &resp.Diagnostics)...)
	if !keepBindings(ctx, r.Session, req.Private, m.key(), own, &resp.Diagnostics) {
		return
	}
	err := r.Change.RemoveQueue(ctx, removal(m.key(), m.ForceDestroy))
	tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "destroy queue %q", m.key().Name)
}
