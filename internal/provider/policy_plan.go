package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file holds the plan and the refresh of every resource that owns a policy or an operator policy.

// planPolicy holds a policy against the broker and against what has been planned so far. Call it at
// every plan, once all but the definition's values is known. It leaves out the warnings of
// topology.CheckPolicy that need no version, which belong in ValidateConfig.
func planPolicy(ctx context.Context, s *tfkit.Session, p topology.Policy, g change.PolicyGuard, at func(field string) path.Path, diags *diag.Diagnostics) {
	previewPolicy(ctx, s, topology.PolicyChange{Policy: p}, g, at, diags)
}

// planPolicyRemoval warns that the guard is likely to refuse. Call it for a replacement too.
func planPolicyRemoval(ctx context.Context, s *tfkit.Session, p topology.Policy, g change.PolicyGuard, diags *diag.Diagnostics) {
	previewPolicy(ctx, s, topology.PolicyChange{Policy: p, Remove: true}, g, tfkit.At(path.Empty()), diags)
}

var errRival = errors.New("another policy is in the way")

func previewPolicy(ctx context.Context, s *tfkit.Session, c topology.PolicyChange, g change.PolicyGuard, at func(field string) path.Path, diags *diag.Diagnostics) {
	if !s.Advising() {
		return
	}
	p := c.Policy
	scene, err := s.Change.PolicyScene(ctx, p.Vhost)
	if tfkit.Failed(diags, path.Empty(), err, "check %s %q", p.Kind(), p.Name) {
		return
	}
	changes := !c.Idle(scene.Policies)
	if changes {
		s.Policies.Add(c)
		if !c.Remove {
			tfkit.Report(diags, topology.CheckPolicy(p, scene.Version).Except(topology.CheckPolicy(p, topology.Version{}).Below(g.RefuseFrom)), g.RefuseFrom, at)
		}
	}
	if !changes && !c.Remove {
		planMissed(ctx, s, p, scene, at(topology.FieldName), diags)
	}
	onBroker := scene
	var problems topology.Problems
	look := func() (topology.Problems, error) {
		scene.Queues, scene.Policies = s.Planned.QueuesOver(p.Vhost, onBroker.Queues), s.Policies.Over(p.Vhost, onBroker.Policies, p)
		if problems, err = s.Change.PreviewPolicy(ctx, c, g, scene); err == nil && slices.ContainsFunc(problems, topology.Problem.IsRivalry) {
			return problems, errRival
		}
		return problems, nil
	}
	// The rival may be a sibling that this plan takes off these queues.
	if _, rival := look(); rival != nil && changes {
		s.Planned.AwaitSiblings(func(limit time.Duration) bool {
			_, rival = broker.Repeat(ctx, limit, errRival, look)
			return rival == nil
		})
	}
	tfkit.Report(diags, problems, g.RefuseFrom, at)
	tfkit.Failed(diags, path.Empty(), err, "check %s %q", p.Kind(), p.Name)
	planPolicyDeadLetters(ctx, s, c, changes, scene.Queues, at(topology.DeadLetterExchange.Key()), diags)
}

// planMissed warns of queues that the broker has left without a policy that is theirs.
func planMissed(ctx context.Context, s *tfkit.Session, p topology.Policy, scene topology.Snapshot, at path.Path, diags *diag.Diagnostics) {
	missed, err := s.Change.MissedBy(ctx, p, scene)
	if err != nil {
		diags.AddAttributeWarning(at, fmt.Sprintf("Cannot tell whether policy %q has reached its queues", p.Name), err.Error())
	} else if len(missed) > 0 {
		diags.AddAttributeWarning(at, fmt.Sprintf("Policy %q has not reached %s", p.Name, change.Count(int64(len(missed)), "queue")), fmt.Sprintf(
			"Its settings are not in force on %s. That happens to a queue that is declared just as the policy is written. "+
				"Change the policy, for example its priority, and the broker catches up; writing it again unchanged does not help.", change.Names(missed)))
	}
}

// observePolicy does the look-up of a Read, given the policy's vhost, name and Operator. Where it
// finds nothing to refresh, it has settled the response.
func observePolicy(ctx context.Context, s *tfkit.Session, want topology.Policy, importing bool, resp *resource.ReadResponse) (topology.Policy, bool) {
	if !s.Online() && !importing {
		return want, false
	}
	p, err := s.Change.ObservePolicy(ctx, want)
	if errors.Is(err, broker.ErrNotFound) {
		resp.State.RemoveResource(ctx)
	} else {
		tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "read %s %q", want.Kind(), want.Name)
	}
	return p, err == nil
}

// planOverrides warns of each of a queue's own settings for which a policy puts another value in force.
func planOverrides(ctx context.Context, s *tfkit.Session, q topology.Queue, at func(field string) path.Path, diags *diag.Diagnostics) {
	own := q.Settings()
	if len(own) == 0 || q.Name == "" || q.Type == "" {
		return
	}
	policies, err := s.Client.View().Policies(ctx, q.Vhost)
	if policies = s.Policies.Over(q.Vhost, policies, topology.Policy{}); err == nil && len(policies) == 0 {
		return
	}
	info, infoErr := s.Client.Info(ctx)
	if tfkit.Failed(diags, path.Empty(), errors.Join(broker.IgnoreNotFound(err), infoErr), "read the policies of vhost %q", q.Vhost) {
		return
	}
	if seen, err := s.Client.View().Queue(ctx, q.Vhost, q.Name); err == nil {
		q.Policy = seen.Policy
	}
	inForce := topology.InForce(q, policies, info.Version)
	for _, setting := range topology.AllSettings {
		if source := inForce.Sources[setting]; own[setting].Known() && source.Policy != "" && source.Value.Known() && source.Value != own[setting] {
			diags.AddAttributeWarning(at(setting.Argument()), fmt.Sprintf("Queue %q is overridden on %s", q.Name, setting.Attribute()), fmt.Sprintf(
				"The value in force is %s, from %s, and not %s. Change it there, or leave this queue out of it.",
				setting.Format(source.Value), source.From(setting), setting.Format(own[setting])))
		}
	}
}
