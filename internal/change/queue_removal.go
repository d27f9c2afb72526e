package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Removal describes the end of a queue that may be in the middle of a rebuild.
type Removal struct {
	Vhost, Name string
	Force       bool
}

// RemoveQueue deletes a queue under the guard, with whatever a rebuild left of it. The guard also
// spares a queue that is all that other queues' messages have to die into.
func (r *Runner) RemoveQueue(ctx context.Context, q Removal) error {
	var unlock func()
	release := func() {
		if unlock != nil {
			unlock()
			unlock = nil
		}
	}
	defer release()
	return r.removeQueue(ctx, q, func() error {
		var queues []string
		// This same apply may be destroying those queues.
		err := repeat(ctx, siblingTime, errStranding, func() (err error) {
			var diverted bool
			if queues, diverted, err = r.dyingInto(ctx, q); diverted && len(queues) == 0 && unlock == nil {
				// The path that is left must still be there at the delete.
				unlock = r.lockDeadLetterPaths(q.Vhost)
				queues, _, err = r.dyingInto(ctx, q)
			}
			if len(queues) > 0 {
				release()
				return errStranding
			}
			return err
		})
		if errors.Is(err, errStranding) {
			return &Refusal{
				fmt.Sprintf("Queue %q is the end of a dead-letter path that is in use", q.Name),
				fmt.Sprintf("Without it, the messages in %s would be dropped when they expire or are rejected. Let them drain, or apply force_destroy = true on this resource first.", Names(queues)),
			}
		}
		return err
	})
}

var errRebuilding = errors.New("a rebuild is unfinished")

// removeQueue is RemoveQueue with the given check of the queue's users, which force skips.
func (r *Runner) removeQueue(ctx context.Context, q Removal, unused func() error) error {
	// The state cannot tell: an apply that was cut short saved nothing, and refresh can be turned off.
	scratch := topology.ScratchFor(q.Name)
	noRebuild := func() error {
		marker, err := r.client.Exchange(ctx, q.Vhost, scratch.Exchange)
		if err == nil && marker.Arguments[argRebuildOf].Is(q.Name) {
			return errRebuilding
		}
		return broker.IgnoreNotFound(err)
	}
	var err error
	if q.Force {
		err = Together(func() error { return r.client.DeleteQueue(ctx, q.Vhost, q.Name) }, noRebuild)
	} else {
		err = r.deleteIdle(ctx, q.Vhost, q.Name, func() error { return Together(unused, noRebuild) })
	}
	if !errors.Is(err, errRebuilding) {
		return err
	}
	if !q.Force {
		err := Each([]string{q.Name, scratch.Backlog, scratch.Traffic}, func(name string) error { return r.CheckIdle(ctx, q.Vhost, name) })
		if err != nil {
			return err
		}
	}
	if err := r.DeleteQueue(ctx, q.Vhost, q.Name, q.Force); err != nil {
		return err
	}
	return r.removeScratch(ctx, q.Vhost, scratch, q.Force)
}

// dyingInto returns the queues that hold messages whose dead letters are sure to come to q, by name
// or from an exchange that it is bound to, and to no other queue. diverted says that
// some queue's messages are spared only because they have another way to go.
func (r *Runner) dyingInto(ctx context.Context, q Removal) (queues []string, diverted bool, err error) {
	var s topology.Snapshot
	var bindings []topology.Binding
	if err := Together(
		func() (err error) { s, err = r.scene(ctx, q.Vhost, r.client); return err },
		func() (err error) { bindings, err = r.client.BindingsToQueue(ctx, q.Vhost, q.Name); return err },
	); err != nil {
		return nil, false, err
	}
	var dying []topology.Queue
	covered := map[string]bool{}
	bound := map[string][]topology.Queue{} // By their dead-letter exchange.
	for _, other := range s.Queues {
		e := topology.InForce(other, s.Policies, s.Version)
		exchange, _ := e.Value(topology.DeadLetterExchange).Text()
		switch {
		case other.Name == q.Name || e.AtLeastOnce(): // At-least-once holds what it cannot deliver.
		case deadLettersByName(e, q.Name):
			dying = append(dying, other)
		case slices.ContainsFunc(bindings, func(b topology.Binding) bool { return b.Source == exchange }):
			bound[exchange] = append(bound[exchange], other)
		}
	}
	for exchange, others := range bound {
		around, err := r.around(ctx, q.Vhost, exchange)
		if err != nil {
			return nil, false, err
		}
		x, _ := exchangeNamed(around, exchange)
		removed := topology.Among(around.Bindings, bindings)
		dependents, stranded := routing.Dependents(around.Snapshot, removed), routing.Stranded(around.Snapshot, removed)
		for _, other := range others {
			// A queue that passes its messages' own keys on may well have none for this queue.
			keyed := topology.InForce(other, s.Policies, s.Version).Value(topology.DeadLetterRoutingKey).IsSet()
			if (keyed || x.Type == topology.Fanout) && slices.Contains(dependents, other.Name) {
				dying, covered[other.Name] = append(dying, other), !slices.Contains(stranded, other.Name)
			}
		}
	}
	holding, err := r.holding(ctx, dying)
	queues = slices.DeleteFunc(slices.Clone(holding), func(name string) bool { return covered[name] })
	return queues, len(queues) < len(holding), err
}

// deadLettersByName reports whether dead letters go to the queue through the default exchange.
func deadLettersByName(e topology.Effective, queue string) bool {
	return e.Value(topology.DeadLetterExchange).Is("") && e.Value(topology.DeadLetterRoutingKey).Is(queue)
}
