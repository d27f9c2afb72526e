package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// plannedQueue is a queue as a resource plans it. Its vhost and name are known.
type plannedQueue struct {
	topology.Queue
	// isNew is set if the plan creates the queue, and changes if it does anything to it.
	isNew, changes bool
	// bindings and had are the resource's own bindings, after and before.
	bindings, had []topology.Binding
	// allBindings is false if some are not known until apply.
	allBindings bool
}

// planDeadLetters records a queue for the resources that are planned after it, and warns if its
// dead letters will be lost.
func planDeadLetters(ctx context.Context, s *tfkit.Session, q plannedQueue, at path.Path, diags *diag.Diagnostics) {
	c := routing.Change{Bindings: q.bindings, Unbound: topology.Without(q.had, q.bindings)}
	// A new queue with no bindings of its own may get them from resources that are planned after it.
	if !q.allBindings || q.isNew && len(q.bindings) == 0 {
		c.OpenQueues = []string{q.Name}
	}
	s.Planned.Vhost(q.Vhost).Plan(c)
	s.Planned.AddQueue(q.Queue)
	pathCheck{s, q.Vhost, q.changes, at, diags}.queue(ctx, q.Name)
}

// planPolicyDeadLetters records a policy's change, and warns once if it loses dead letters. queues
// are those of the vhost, and changes is set if the plan does anything to the policy.
func planPolicyDeadLetters(ctx context.Context, s *tfkit.Session, c topology.PolicyChange, changes bool, queues []topology.Queue, at path.Path, diags *diag.Diagnostics) {
	p, model := c.Policy, s.Planned.Vhost(c.Policy.Vhost)
	if c.Remove {
		model.Plan(routing.Change{Dropped: []topology.Policy{p}})
		return
	}
	model.Plan(routing.Change{Policies: []topology.Policy{p}})
	if !p.Settings()[topology.DeadLetterExchange].IsSet() {
		return
	}
	check := pathCheck{s, p.Vhost, changes, at, diags}
	if check.warn(ctx, fmt.Sprintf("policy %q", p.Name), func() ([]routing.Finding, []routing.Need) { return model.BrokenPolicy(p) }) {
		return
	}
	for _, q := range queues {
		if !p.Targets(q) {
			continue
		}
		model.Learn(routing.Need{Kind: routing.NeedQueue, Name: q.Name}, topology.Snapshot{Queues: []topology.Queue{q}})
		if check.queue(ctx, q.Name) {
			return
		}
	}
}

// pathCheck judges dead-letter paths on the broker together with what has been planned so far.
type pathCheck struct {
	*tfkit.Session
	vhost string
	// changes is set if the plan changes the resource: a sibling may then be about to plan a missing part.
	changes bool
	at      path.Path
	diags   *diag.Diagnostics
}

// pathQuestion is a question to the routing model.
type pathQuestion func() ([]routing.Finding, []routing.Need)

var errBrokenPath = errors.New("the dead-letter path is broken")

func (c pathCheck) queue(ctx context.Context, name string) (warned bool) {
	return c.warn(ctx, fmt.Sprintf("queue %q", name), func() ([]routing.Finding, []routing.Need) { return c.Planned.Vhost(c.vhost).Broken(name) })
}

func (c pathCheck) warn(ctx context.Context, owner string, ask pathQuestion) (warned bool) {
	look := func() ([]routing.Finding, error) {
		findings, err := c.answer(ctx, ask)
		if len(findings) > 0 {
			err = errBrokenPath
		}
		return findings, err
	}
	findings, err := look()
	if len(findings) > 0 && c.changes {
		c.Planned.AwaitSiblings(func(limit time.Duration) bool {
			findings, err = broker.Repeat(ctx, limit, errBrokenPath, look)
			return err == nil
		})
	}
	if err != nil && len(findings) == 0 {
		c.diags.AddAttributeWarning(c.at, "Cannot check the dead-letter path of "+owner, err.Error())
	}
	for _, f := range findings {
		detail := f.Problem + " " + f.Remedy
		if c.changes {
			detail += " If another resource of this plan sees to that, refer to it or name it in depends_on."
		}
		c.diags.AddAttributeWarning(c.at, fmt.Sprintf("The dead-letter path of %s is broken (%s)", owner, f.Code), detail)
	}
	return err != nil
}

// answer reads outward from the queue for as long as the model needs more.
func (c pathCheck) answer(ctx context.Context, ask pathQuestion) ([]routing.Finding, error) {
	for c.Advising() {
		findings, needs := ask()
		if len(needs) == 0 {
			return findings, nil
		}
		err := change.Each(needs, func(need routing.Need) error {
			found, err := c.Client.View().Answer(ctx, c.vhost, need)
			if err == nil {
				c.Planned.Vhost(c.vhost).Learn(need, found)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}
