package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type routeResource struct{ tfkit.Resource }

const byQueue = tfkit.KeyAttribute("queue")

func (r *routeResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_dead_letter_route"
}

func (r *routeResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A dead-letter exchange, a dead-letter queue and their binding. Give its `target` to the `dead_letter` of any number of queues.",
		Blocks:              tfkit.TimeoutsBlock(ctx),
		Attributes: map[string]schema.Attribute{
			"id":    tfkit.IDAttribute("queue@vhost"),
			"vhost": tfkit.VhostAttribute(),
			"exchange": schema.StringAttribute{
				Required: true, Validators: tfkit.Checked(topology.CheckUsableExchange),
				MarkdownDescription: "The dead-letter exchange. It is made unless it exists, and routes may share it. The last route to leave removes an exchange that a route made, and never any other.",
			},
			"exchange_type": schema.StringAttribute{
				Optional: true, Computed: true, Validators: tfkit.OneOf("exchange_type", "direct", "fanout", "topic", "headers"),
				MarkdownDescription: "`direct`, `fanout`, `topic` or `headers`. Defaults to `headers` with `reasons`, to `direct` with a `routing_key`, and otherwise to `fanout`.",
			},
			"routing_key": schema.StringAttribute{
				Optional: true, Computed: true, Validators: tfkit.Checked(topology.CheckRoutingKey),
				MarkdownDescription: "The binding's key, which `target` also gives to each dead letter. Without one, dead letters keep their own keys; so they do with `#`, the default on a topic exchange.",
			},
			"reasons": schema.SetAttribute{
				Optional: true, ElementType: types.StringType,
				Validators:          []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(tfkit.OneOf("reason", topology.AllReasons...)...)},
				MarkdownDescription: "Take only the messages that died for these reasons: `expired`, `rejected`, `maxlen`, `delivery_limit`. Routes with other reasons can share the exchange. Unset takes all.",
			},
			"queue": schema.StringAttribute{
				Required: true, Validators: tfkit.NewName("queue"), PlanModifiers: tfkit.Replaces(),
				MarkdownDescription: "The dead-letter queue's name. Changing it replaces the route, under the delete guard.",
			},
			"queue_type": queueTypeAttribute(),
			"message_ttl": schema.StringAttribute{
				Optional: true, Validators: tfkit.IsDuration(),
				MarkdownDescription: "How long a dead letter is kept before it is discarded. Unset keeps it for good. " + durationHelp,
			},
			"max_length":       schema.Int64Attribute{Optional: true, MarkdownDescription: "The most dead letters to keep. Beyond it, the oldest are discarded."},
			"max_length_bytes": schema.Int64Attribute{Optional: true, MarkdownDescription: "The most bytes of dead letters to keep. Beyond it, the oldest are discarded."},
			"force_destroy":    forceDestroyAttribute("the queue holds messages or has consumers, or other queues still dead-letter into it"),
			"allow_rebuild":    allowRebuildAttribute(),
			"target":           targetAttribute("The `exchange` and `routing_key` that lead into this route, for any `dead_letter`."),
			"pending":          pendingAttribute(),
		},
	}
}

func (r *routeResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = byQueue.IdentitySchema()
}

func (r *routeResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	byQueue.Import(ctx, req, resp)
}

func (r *routeResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[routeModel](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Create, tfkit.OtherTimeout, diags)
	defer cancel()
	q := m.queue(nil)
	info, err := r.Client.Info(ctx)
	if err == nil && q.Type == "" {
		q.Type, err = typeFromVhost(ctx, r.Session, q)
	}
	memory := routeMemory{Arguments: topology.KeepingArguments(q.Type, info.Version)}
	m.QueueType = types.StringValue(string(q.Type))
	if err == nil {
		err = r.Change.CreateRoute(ctx, change.Route{Queue: m.queue(memory.Arguments), Path: m.path()})
	}
	if tfkit.Failed(diags, path.Empty(), err, "create the route into %q", q.Name) && !errors.Is(err, change.ErrLeftBehind) {
		return
	}
	m.ForceDestroy = guardedIfTainted(m.ForceDestroy, err)
	routePrivate.Set(ctx, resp.Private, memory, diags)
	byQueue.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *routeResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[routeModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	prior := m
	byQueue.SetIdentity(ctx, resp.Identity, m.key(), diags)
	memory := routePrivate.Get(ctx, req.Private, diags)
	if r.Advising() && !m.Exchange.IsNull() {
		// The plan of each queue that uses the route will ask for this, and in a large vhost it is slow.
		go func() { _, _ = r.Client.View().BindingsFrom(ctx, prior.key().Vhost, prior.Exchange.ValueString()) }()
	}
	o, found := observeQueue(ctx, r.Session, m.key(), m.bindings(), m.ID.IsNull(), resp)
	if resp.State.Raw.IsNull() && !m.Exchange.IsNull() {
		keepAbandoned(ctx, r.Session, m, memory, resp)
	}
	if !found || tfkit.Failed(diags, path.Empty(), refreshRoute(ctx, r.Session, &m, &memory, o), "read the route into %q", m.key().Name) {
		return
	}
	routePrivate.Set(ctx, resp.Private, memory, diags)
	tfkit.Save(ctx, &resp.State, prior, m, diags)
}

func (r *routeResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	m, prior := tfkit.Get[routeModel](ctx, req.Plan, diags), tfkit.Get[routeModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Update, tfkit.UpdateTimeout, diags)
	defer cancel()
	memory := routePrivate.Get(ctx, req.Private, diags)
	err := r.update(ctx, m, prior, &memory)
	routePrivate.Set(ctx, resp.Private, memory, diags)
	if tfkit.Failed(diags, path.Empty(), err, "update the route into %q", m.key().Name) {
		return
	}
	byQueue.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

// update keeps memory true at every step, since private state is saved after a failure too.
func (r *routeResource) update(ctx context.Context, m, prior routeModel, memory *routeMemory) error {
	info, err := r.Client.Info(ctx)
	if err != nil {
		return err
	}
	had := prior.queue(memory.Arguments)
	route := change.Route{Queue: m.redeclared(had, memory.Arguments, info.Version), Path: m.path()}
	switch {
	case prior.Pending.ValueString() == pendingQueue:
		err = r.Client.DeclareQueue(ctx, route.Queue)
	case isRebuilding(prior.Pending) || len(had.Differences(route.Queue)) > 0:
		err = r.Change.Rebuild(ctx, route.Queue, m.AllowRebuild.ValueBool())
	}
	if err != nil {
		return err
	}
	memory.Arguments = m.otherArguments(route.Queue)
	old := memory.retired(m.key())
	old = append(old, topology.Without(prior.bindings(), old)...)
	// If this apply fails and the configuration goes back, the new path is the one to retire.
	memory.retire(append(topology.Without(route.Bindings(), old), old...))
	if err := r.Change.OpenPath(ctx, prior.path(), route); err != nil {
		return err
	}
	needed, err := r.Change.Retire(ctx, topology.Without(old, route.Bindings()))
	if err == nil {
		memory.retire(needed)
	}
	return err
}

func (r *routeResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m := tfkit.Get[routeModel](ctx, req.State, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := tfkit.Within(ctx, m.Timeouts.Delete, tfkit.OtherTimeout, &resp.Diagnostics)
	defer cancel()
	bindings := append(m.bindings(), routePrivate.Get(ctx, req.Private, &resp.Diagnostics).retired(m.key())...)
	if !keepBindings(ctx, r.Session, req.Private, m.key(), bindings, &resp.Diagnostics) {
		return
	}
	err := r.Change.RemoveRoute(ctx, removal(m.key(), m.ForceDestroy), bindings)
	tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "destroy the route into %q", m.key().Name)
}
