package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type ttlPolicyResource struct{ tfkit.Resource }

func (r *ttlPolicyResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_ttl_policy"
}

func (r *ttlPolicyResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A policy with typed time-to-live, length and dead-letter settings. It changes queues in place, under live consumers, and serves queues that applications declare.",
		Attributes: withSettings(map[string]schema.Attribute{
			"id":    tfkit.IDAttribute("name@vhost"),
			"vhost": tfkit.VhostAttribute(),
			"name": schema.StringAttribute{
				Required: true, Validators: tfkit.Reference("policy"), PlanModifiers: tfkit.Replaces(),
				MarkdownDescription: "The policy's name. Changing it replaces the policy, under the delete guard.",
			},
			// A set of 1,000 names would cost each plan seconds.
			"queues": schema.ListAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.NoNullValues()},
				MarkdownDescription: "The exact names of the queues, whatever characters they hold, in any order. They need not exist yet. Set this or `pattern`.",
			},
			"pattern": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "A regular expression for the queues' names. It matches anywhere in a name unless it has `^` and `$`. Set this or `queues`.",
			},
			"apply_to": schema.StringAttribute{
				Optional: true, Computed: true, Default: stringdefault.StaticString(topology.ApplyToQueues),
				Validators: tfkit.OneOf("apply_to", topology.ApplyToQueues, topology.ApplyToClassic, topology.ApplyToQuorum, topology.ApplyToStreams, topology.ApplyToAll),
				MarkdownDescription: "`queues` (the default), `classic_queues`, `quorum_queues`, `streams` or `all`. " +
					"`all` also takes matching exchanges away from policies of lower priority.",
			},
			"priority": schema.Int64Attribute{
				Optional: true, Computed: true, Default: int64default.StaticInt64(0),
				MarkdownDescription: "Of the policies that match a queue, only the one with the highest priority applies. Defaults to `0`.",
			},
			"allow_overlap": tfkit.Flag(false, "Allow this policy to lose queues to one of higher priority, and to take settings away from queues that one of lower priority serves. A tie is never allowed. Defaults to `false`."),
			"force_destroy": tfkit.Flag(false, "Create, change or destroy the policy even if that drops messages which are already queued. For a destroy, it must be applied first. Defaults to `false`."),
		}),
	}
}

func (r *ttlPolicyResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = byName.IdentitySchema()
}

func (r *ttlPolicyResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	byName.Import(ctx, req, resp)
}

func (r *ttlPolicyResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if m := tfkit.Get[ttlPolicyModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		m.validate(&resp.Diagnostics)
	}
}

func (r *ttlPolicyResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	_, m, prior := tfkit.Models[ttlPolicyModel](ctx, req, diags)
	exists, proposed := !req.State.Raw.IsNull(), m
	if diags.HasError() {
		return
	}
	if exists && (!m.Name.Equal(prior.Name) || !m.Vhost.Equal(prior.Vhost)) {
		// For a replacement, Terraform asks again without the prior state.
		planPolicyRemoval(ctx, r.Session, prior.policy(), prior.guard(), diags)
		return
	}
	if exists && !refreshedSinceMove(prior.ID, diags) {
		return
	}
	m.plan(prior)
	if tfkit.Save(ctx, &resp.Plan, proposed, m, diags) && m.reachKnown() {
		planPolicy(ctx, r.Session, m.policy(), m.guard(), m.path, diags)
	}
}

func (r *ttlPolicyResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ttlPolicyModel](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	err := r.Change.RequireDeadLetterExchange(ctx, m.key().Vhost, m.settings())
	if err == nil {
		err = r.Change.CreatePolicy(ctx, m.policy(), m.guard())
	}
	if tfkit.Failed(diags, m.blame(err), err, "create policy %q", m.key().Name) && !errors.Is(err, change.ErrLeftBehind) {
		return
	}
	m.ID = types.StringValue(m.key().ID())
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *ttlPolicyResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	m := tfkit.Get[ttlPolicyModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	importing := m.ID.IsNull()
	p, found := observePolicy(ctx, r.Session, topology.Policy{Vhost: m.key().Vhost, Name: m.key().Name}, importing, resp)
	if !found || importing && tfkit.Failed(diags, path.Empty(), notTTLPolicy(p), "import policy %q", p.Name) {
		return
	}
	m.refresh(p)
	if others := p.OtherKeys(); len(others) > 0 {
		diags.AddWarning(fmt.Sprintf("Policy %q has keys that were added elsewhere", p.Name),
			"rabbitmq_ttl_policy has no attribute for "+strings.Join(others, ", ")+", so its next update removes them. Use rabbitmq_policy to keep them.")
	}
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *ttlPolicyResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	m, prior := tfkit.Get[ttlPolicyModel](ctx, req.Plan, diags), tfkit.Get[ttlPolicyModel](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	var err error
	if !m.policy().Equal(prior.policy()) {
		err = r.Change.RequireDeadLetterExchange(ctx, m.key().Vhost, m.settings())
	}
	if err == nil {
		err = r.Change.UpdatePolicy(ctx, m.policy(), m.guard())
	}
	if tfkit.Failed(diags, m.blame(err), err, "update policy %q", m.key().Name) {
		return
	}
	byName.SetIdentity(ctx, resp.Identity, m.key(), diags)
	tfkit.Set(ctx, &resp.State, m, diags)
}

func (r *ttlPolicyResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	if m := tfkit.Get[ttlPolicyModel](ctx, req.State, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		tfkit.Failed(&resp.Diagnostics, path.Empty(), r.Change.DeletePolicy(ctx, m.policy(), m.guard()), "destroy policy %q", m.key().Name)
	}
}

// blame returns the attribute at fault, where a step names one.
func (m ttlPolicyModel) blame(err error) path.Path {
	if problem, ok := errors.AsType[topology.Problem](err); ok {
		return m.path(problem.Field)
	}
	return path.Empty()
}
