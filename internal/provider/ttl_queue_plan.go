package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func (r *ttlQueueResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if m := tfkit.Get[ttlQueueModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		m.validate(&resp.Diagnostics)
	}
}

func (r *ttlQueueResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	config, m, prior := tfkit.Models[ttlQueueModel](ctx, req, diags)
	exists, proposed := !req.State.Raw.IsNull(), m
	if diags.HasError() {
		return
	}
	if exists && (!m.Name.Equal(prior.Name) || !m.Vhost.Equal(prior.Vhost)) {
		// For a replacement, Terraform asks again without the prior state.
		planQueueRemoval(ctx, r.Session, prior.key(), prior.ForceDestroy.ValueBool(), diags)
		mayReturn.Set(ctx, resp.Private, m.Name.IsUnknown() || m.Vhost.IsUnknown(), diags)
		return
	}
	if exists && !refreshedSinceMove(prior.ID, diags) {
		return
	}
	m.plan(config, prior)
	if !tfkit.Save(ctx, &resp.Plan, proposed, m, diags) || !r.Advising() || !tfkit.Known(m.Vhost) {
		return
	}

	q := m.queue()
	if !exists || len(prior.queue().Differences(q)) > 0 {
		var err error
		// The vhost may be made by this same apply; Create checks again.
		if q, err = r.check(ctx, m, config.Type.IsNull(), diags); tfkit.Failed(diags, path.Root("type"), broker.IgnoreNotFound(err), "check queue %q", q.Name) || diags.HasError() {
			return
		}
	}
	if exists {
		planRebuild(ctx, r.Session, prior.queue(), q, m.AllowRebuild.ValueBool() || m.AllowRebuild.IsUnknown() || isRebuilding(prior.Pending), ttlQueuePath, diags)
		if left := topology.Without(prior.bindings(), m.bindings()); len(left) > 0 && importReads.Get(ctx, req.Private, diags) > 0 {
			diags.AddAttributeWarning(path.Root("bindings"), fmt.Sprintf("Queue %q keeps bindings that were imported with it", q.Name), fmt.Sprintf(
				"%s, such as the one from %s, will leave the state and stay on the broker. To remove one instead, list it, apply, and then take it out.",
				change.Count(int64(len(left)), "binding"), left[0]))
		}
	}
	planOverrides(ctx, r.Session, q, ttlQueuePath, diags)
	if tfkit.Known(m.Name) {
		planned := plannedQueue{Queue: q, isNew: !exists, changes: !req.Plan.Raw.Equal(req.State.Raw), had: prior.bindings()}
		planned.bindings, planned.allBindings = knownBindings(m.Bindings, m.key())
		planned.bindings = append(planned.bindings, planWorkQueue(ctx, r.Session, q, planned.changes, ttlQueuePath, diags)...)
		planDeadLetters(ctx, r.Session, planned, path.Root("dead_letter"), diags)
	}
}

// check applies the rules that depend on the broker's version or the vhost, and returns the queue with its type.
func (r *ttlQueueResource) check(ctx context.Context, m ttlQueueModel, typeUnset bool, diags *diag.Diagnostics) (topology.Queue, error) {
	q := m.queue()
	info, err := r.Client.Info(ctx)
	if err != nil {
		return q, err
	}
	if q.Type == "" && typeUnset && tfkit.Known(m.Durable) {
		q.Type, err = typeFromVhost(ctx, r.Session, q)
	}
	problems := topology.CheckQueue(q, info.Version).Except(topology.CheckQueue(m.queue(), topology.Version{}).Below(topology.Ignored))
	if typeUnset && q.Type != "" {
		for i, p := range problems {
			if len(topology.Problems{p}.Except(topology.CheckQueue(topology.Queue{Durable: q.Durable, Arguments: q.Arguments}, info.Version))) > 0 {
				problems[i].Detail += fmt.Sprintf(" With type unset, queue %q is a %s queue.", q.Name, q.Type)
			}
		}
	}
	tfkit.Report(diags, problems, topology.Ignored, ttlQueuePath)
	return q, err
}
