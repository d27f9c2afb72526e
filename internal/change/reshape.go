package change

import (
	"context"
	"errors"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// CanCarry reports whether Rebuild can turn one queue into the other. A stream's offsets cannot be
// carried over, and taking the messages out of an auto-delete queue would delete it.
func CanCarry(old, want topology.Queue) bool {
	movable := func(t topology.QueueType) bool { return t == "" || t == topology.Classic || t == topology.Quorum }
	return movable(old.Type) && movable(want.Type) && !old.AutoDelete
}

// ObserveIn is one look of Observe's, at the given source.
func ObserveIn(ctx context.Context, from broker.Reader, vhost, name string) (Observed, error) {
	return observe(ctx, from, vhost, name)
}

// ReplaceQueue is Rebuild for a queue whose messages cannot be carried over: the queue is deleted
// under the guard. Its bindings, and what they bring meanwhile, are kept all the same.
func (r *Runner) ReplaceQueue(ctx context.Context, want topology.Queue, force bool) error {
	defer r.Lock("queue", want.Vhost, want.Name)()
	defer r.shareBindings(want.Vhost)()
	o, err := broker.Await(ctx, broker.ClusterLag, func() (Observed, error) { return observe(ctx, r.client, want.Vhost, want.Name) })
	differs := !o.Missing && len(o.Differences(want)) > 0
	if err != nil || !o.Rebuilding && !differs {
		return err
	}
	b := &rebuild{Runner: r, want: want, scratch: topology.ScratchFor(want.Name)}
	if err := b.connect(ctx); err != nil {
		return err
	}
	defer b.mover.Close()
	if !differs {
		_, err := b.resume(ctx, o)
		return b.leaveWorking(ctx, err)
	}
	if !o.Rebuilding {
		if err := b.checkReplacement(ctx, o.Queue, force); err != nil {
			return err
		}
	}
	if err := b.discard(ctx, o.Queue, force); err != nil {
		return b.leaveWorking(ctx, b.rollBack(ctx, err))
	}
	return b.leaveWorking(ctx, b.refill(ctx))
}

// checkReplacement spares a queue that is plainly in use the detour of its traffic.
func (b *rebuild) checkReplacement(ctx context.Context, old topology.Queue, force bool) error {
	depth, err := b.settledDepth(ctx, old)
	if err != nil {
		return err
	}
	if !force && depth.Ready+depth.Consumers > 0 {
		return (&BusyError{Queue: old.Name, Messages: depth.Ready, Ready: depth.Ready, Consumers: depth.Consumers}).Refusal()
	}
	return b.checkNeighbours(ctx)
}

func (b *rebuild) discard(ctx context.Context, old topology.Queue, force bool) error {
	if err := b.prepare(ctx, old); err != nil {
		return err
	}
	if err := b.moveBindings(ctx, old.Name, b.scratch.Traffic); err != nil {
		return err
	}
	if err := pause(ctx, inFlightTime); err != nil {
		return err
	}
	err := b.DeleteQueue(ctx, old.Vhost, old.Name, force)
	if busy, ok := errors.AsType[*BusyError](err); ok {
		return busy.Refusal()
	}
	if err != nil {
		return err
	}
	return b.redeclare(ctx)
}
