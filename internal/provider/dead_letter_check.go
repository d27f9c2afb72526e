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
	s.Planned.AddQueue(q.Queue)
	s.Planned.Vhost(q.Vhost).Plan(c)
	warnOfBrokenPath(ctx, s, tfkit.Key{Vhost: q.Vhost, Name: q.Name}, q.changes, at, diags)
}

var errBrokenPath = errors.New("the dead-letter path is broken")

// warnOfBrokenPath warns if the queue's dead letters will be lost, judging the broker together with
// what has been planned so far. It reports whether it did. Set changes if the plan changes the
// resource, since a sibling may then be about to plan the missing part.
func warnOfBrokenPath(ctx context.Context, s *tfkit.Session, queue tfkit.Key, changes bool, at path.Path, diags *diag.Diagnostics) bool {
	look := func() ([]routing.Finding, error) {
		findings, err := brokenPath(ctx, s, queue)
		if len(findings) > 0 {
			err = errBrokenPath
		}
		return findings, err
	}
	findings, err := look()
	if len(findings) > 0 && changes {
		s.Planned.AwaitSiblings(func(limit time.Duration) bool {
			findings, err = broker.Repeat(ctx, limit, errBrokenPath, look)
			return err == nil
		})
	}
	if err != nil && len(findings) == 0 {
		diags.AddAttributeWarning(at, fmt.Sprintf("Cannot check where the dead letters of queue %q go", queue.Name), err.Error())
	}
	for _, f := range findings {
		detail := f.Problem + " " + f.Remedy
		if changes {
			detail += " If another resource of this plan sees to that, refer to it or name it in depends_on."
		}
		diags.AddAttributeWarning(at, fmt.Sprintf("The dead-letter path of queue %q is broken (%s)", f.Queue, f.Code), detail)
	}
	return len(findings) > 0
}

// brokenPath reads outward from the queue for as long as the model needs more.
func brokenPath(ctx context.Context, s *tfkit.Session, queue tfkit.Key) ([]routing.Finding, error) {
	model := s.Planned.Vhost(queue.Vhost)
	for s.Advising() {
		findings, needs := model.Broken(queue.Name)
		if len(needs) == 0 {
			return findings, nil
		}
		err := change.Each(needs, func(need routing.Need) error {
			found, err := s.Client.View().Answer(ctx, queue.Vhost, need)
			if err == nil {
				model.Learn(need, found)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}
