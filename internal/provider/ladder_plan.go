package provider

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func (r *ladderResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if m := tfkit.Get[ladderModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		m.validate(&resp.Diagnostics)
	}
}

func (r *ladderResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	config, m, prior := tfkit.Models[ladderModel](ctx, req, diags)
	exists, proposed := !req.State.Raw.IsNull(), m
	if diags.HasError() {
		return
	}
	if exists && (!m.Name.Equal(prior.Name) || !m.Vhost.Equal(prior.Vhost)) {
		// For a replacement, Terraform asks again without the prior state.
		r.planRemoval(ctx, prior, diags)
		return
	}
	m.plan(config, prior)
	if !tfkit.Save(ctx, &resp.Plan, proposed, m, diags) || !r.Advising() || !tfkit.Known(m.Vhost, m.Name) {
		return
	}
	// The vhost may be made by this same apply.
	l, err := r.declaration(ctx, m)
	if tfkit.Failed(diags, path.Root("queue_type"), broker.IgnoreNotFound(err), "check retry ladder %q", l.Name) {
		return
	}
	if config.QueueType.IsUnknown() {
		l.Type = ""
	}
	_, delaysKnown := m.delays()
	if exists && delaysKnown && !resp.Plan.Raw.Equal(req.State.Raw) {
		r.planChange(ctx, l, m.AllowRebuild.ValueBool() || m.AllowRebuild.IsUnknown(), diags)
	}
	if !delaysKnown {
		l.Delays = []int64{1} // Whatever they turn out to be, the ladder routes alike.
	}
	r.planPolicies(ctx, l, diags)
	layout := l.Layout(topology.Past{})
	for _, q := range layout.Queues {
		r.Planned.AddQueue(q)
	}
	r.Planned.Vhost(l.Vhost).Plan(routing.Change{Exchanges: layout.Exchanges, Bindings: layout.Bindings})
}

func (r *ladderResource) planChange(ctx context.Context, l topology.Ladder, allowRebuild bool, diags *diag.Diagnostics) {
	s, err := r.Change.ObserveLadder(ctx, l.Vhost, l.Name)
	if err != nil {
		tfkit.Failed(diags, path.Empty(), broker.IgnoreNotFound(err), "read retry ladder %q", l.Name)
		return
	}
	for _, q := range s.Gap(l).Rebuilds {
		if !q.Unfinished {
			planRebuild(ctx, r.Session, q.Had, q.Want, allowRebuild, tfkit.At(path.Root("queue_type")), diags)
		}
	}
}

// planPolicies warns of a policy that would cut a wait short, or drop what waits or is parked.
func (r *ladderResource) planPolicies(ctx context.Context, l topology.Ladder, diags *diag.Diagnostics) {
	policies, err := r.Client.View().Policies(ctx, l.Vhost)
	if tfkit.Failed(diags, path.Empty(), broker.IgnoreNotFound(err), "read the policies of vhost %q", l.Vhost) || len(policies) == 0 {
		return
	}
	for _, q := range l.Layout(topology.Past{}).Queues {
		e := topology.InForce(q, policies, l.Version)
		for _, s := range []topology.Setting{topology.MessageTTL, topology.Expires, topology.MaxLength, topology.MaxLengthBytes} {
			// A policy on the parking queue alone is how its size is meant to be bounded.
			source := e.Sources[s]
			if _, isRung := topology.RungNamed(q.Name); source.Policy != "" && (isRung || s == topology.Expires) {
				diags.AddAttributeWarning(path.Root("name"), fmt.Sprintf("A policy limits retry ladder %q", l.Name), fmt.Sprintf(
					"The %s %q gives queue %q %s = %s, so messages could come back early or be dropped. Keep the ladder's queues out of its pattern.",
					source.Origin, source.Policy, q.Name, s.Attribute(), s.Format(source.Value)))
				return
			}
		}
	}
}

// planRemoval warns that the guard is likely to refuse.
func (r *ladderResource) planRemoval(ctx context.Context, m ladderModel, diags *diag.Diagnostics) {
	if !r.Advising() {
		return
	}
	vhost, name := m.key().Vhost, m.name()
	s, err := r.Change.ObserveLadder(ctx, vhost, name)
	var users []string
	if err == nil {
		for _, queue := range s.QueueNames() {
			planQueueRemoval(ctx, r.Session, tfkit.Key{Vhost: vhost, Name: queue}, m.ForceDestroy.ValueBool(), diags)
		}
		users, err = r.Change.LadderUsers(ctx, vhost, name)
	}
	users = slices.DeleteFunc(users, func(queue string) bool { return leavesLadder(r.Session, tfkit.Key{Vhost: vhost, Name: queue}, name) })
	if len(users) > 0 && !m.ForceDestroy.ValueBool() {
		refusal := change.LadderInUse(name, users)
		diags.AddWarning(refusal.Summary, "If that still holds when its turn comes, apply will refuse. "+refusal.Detail)
	} else if broker.IgnoreNotFound(err) != nil {
		diags.AddWarning(fmt.Sprintf("Cannot tell whether retry ladder %q is in use", name), err.Error())
	}
}
