package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// cut is the removal of some of an exchange's bindings.
type cut struct {
	vhost, exchange string
	// what names the object that goes, at the start of a sentence.
	what     string
	bindings func(upstream) []topology.Binding
	make     func() error
}

var errStranding = errors.New("queued messages would lose their dead-letter path")

// lockDeadLetterPaths keeps removals apart: two at once would each take the other's bindings for the path that is left.
func (r *Runner) lockDeadLetterPaths(vhost string) (unlock func()) {
	return r.Lock("dead-letter paths", vhost, "")
}

// unlessStranding makes the cut, unless a queue holds messages that it would leave with nowhere to
// die to. It waits a little, since this same apply may be destroying that queue.
func (r *Runner) unlessStranding(ctx context.Context, c cut, force bool) error {
	if force {
		return c.make()
	}
	var queues []string
	err := repeat(ctx, siblingTime, errStranding, func() (err error) {
		if queues, err = r.holdingDependents(ctx, c); len(queues) > 0 {
			defer r.lockDeadLetterPaths(c.vhost)()
			var s upstream
			if s, err = r.upstream(ctx, c.vhost, c.exchange); err == nil {
				stranded := routing.Stranded(s.Snapshot, c.bindings(s))
				if queues = slices.DeleteFunc(queues, func(q string) bool { return !slices.Contains(stranded, q) }); len(queues) > 0 {
					return errStranding
				}
			}
		}
		if broker.IgnoreNotFound(err) != nil {
			return err
		}
		return c.make()
	})
	if errors.Is(err, errStranding) {
		return &Refusal{
			c.what + " is on a dead-letter path that is in use",
			fmt.Sprintf("Without it, the messages in %s could be dropped when they expire or are rejected. Let them drain, or apply force_destroy = true on this resource first.", Names(queues)),
		}
	}
	return err
}

// holdingDependents returns the queues that may dead-letter through the cut and are not shown to be empty.
func (r *Runner) holdingDependents(ctx context.Context, c cut) ([]string, error) {
	s, err := r.upstream(ctx, c.vhost, c.exchange)
	if err != nil || !s.fed {
		return nil, err
	}
	dependents := routing.Dependents(s.Snapshot, c.bindings(s))
	if len(dependents) > fewQueues {
		listed, err := r.client.QueuesWithTotals(ctx, c.vhost)
		if err != nil {
			return nil, err
		}
		for _, q := range listed {
			if b := backlogOf(q); b.live && b.totals.Messages == 0 {
				dependents = slices.DeleteFunc(dependents, func(name string) bool { return name == q.Name })
			}
		}
	}
	// At-least-once holds what it cannot deliver.
	return r.holding(ctx, slices.DeleteFunc(slices.Clone(s.Queues), func(q topology.Queue) bool {
		return !slices.Contains(dependents, q.Name) || topology.InForce(q, s.Policies, s.Version).AtLeastOnce()
	}))
}

// holding returns the names of those queues that are not shown to be empty.
func (r *Runner) holding(ctx context.Context, queues []topology.Queue) ([]string, error) {
	var mu sync.Mutex
	var holding []string
	err := Each(queues, func(q topology.Queue) error {
		_, err := r.proveEmpty(ctx, q.Vhost, q.Name)
		if _, busy := errors.AsType[*BusyError](err); !busy {
			return broker.IgnoreNotFound(err)
		}
		mu.Lock()
		defer mu.Unlock()
		holding = append(holding, q.Name)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(holding)
	return holding, nil
}
