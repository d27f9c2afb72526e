package change

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// A rebuild gives a queue a new declaration under its own name:
//
//	prepare   make the scratch exchange, the backlog and traffic queues; bind the exchange to the backlog
//	evacuate  move the messages to the backlog queue; move the bindings to the traffic queue; move the rest
//	swap      delete the queue under the guard; declare it anew
//	refill    bind the exchange to the queue; move the backlog; move the bindings back; move the traffic
//	clean     remove the scratch objects, the exchange last
//
// A refusal skips the swap, so the same refill puts the old queue back. All progress can be read
// from the broker: the exchange exists while work is unfinished, and leads to the backlog queue
// until the refill begins. Messages go through that fanout exchange so that they keep their
// routing key, and so that a CC header routes nothing.

type rebuild struct {
	*Runner
	want    topology.Queue
	scratch topology.Scratch
	mover   *broker.Mover
	me      broker.Publisher
	version topology.Version
}

// Rebuild brings a queue's declaration to want and keeps its messages and bindings. It completes an
// unfinished rebuild too. A queue that holds messages is refused unless carryMessages is set.
func (r *Runner) Rebuild(ctx context.Context, want topology.Queue, carryMessages bool) error {
	defer r.Lock("queue", want.Vhost, want.Name)()
	defer r.shareBindings(want.Vhost)()
	o, err := broker.Await(ctx, broker.ClusterLag, func() (Observed, error) { return observe(ctx, r.client, want.Vhost, want.Name) })
	if err != nil || !o.Rebuilding && len(o.Differences(want)) == 0 {
		return err
	}
	b := &rebuild{Runner: r, want: want, scratch: topology.ScratchFor(want.Name)}
	if err := b.connect(ctx); err != nil {
		return err
	}
	defer b.mover.Close()

	if o.Rebuilding {
		if done, err := b.resume(ctx, o); done || err != nil {
			return b.leaveWorking(ctx, err)
		}
	}
	// An unfinished rebuild was allowed when it began, and what it has collected must be carried.
	if err := b.check(ctx, o.Queue, carryMessages || o.Rebuilding); err != nil {
		return err
	}
	return b.leaveWorking(ctx, b.replace(ctx, o.Queue))
}

func (b *rebuild) connect(ctx context.Context) error {
	info, err := b.client.Info(ctx)
	if err != nil {
		return err
	}
	b.version = info.Version
	if b.me, err = b.client.Publisher(ctx); err != nil {
		return err
	}
	b.mover, err = b.client.NewMover(ctx, b.want.Vhost)
	if errors.Is(err, broker.ErrNoAMQP) {
		return b.refusal("needs AMQP", "Messages can only be carried over with confirms, and %s.", err)
	}
	return err
}

// resume takes up an unfinished rebuild. It is not done if the queue is back in order but still differs.
func (b *rebuild) resume(ctx context.Context, o Observed) (done bool, err error) {
	b.logf(ctx, "Resuming the rebuild of queue %q", b.want.Name)
	if o.Missing {
		if err := b.client.DeclareQueue(ctx, b.want); err != nil {
			return true, err
		}
		return true, b.refill(ctx)
	}
	outlets, err := b.client.BindingsFrom(ctx, b.want.Vhost, b.scratch.Exchange)
	if err != nil {
		return true, err
	}
	differs := len(o.Differences(b.want)) > 0
	if b.outlet(b.scratch.Backlog).In(outlets) {
		// Bytes that an earlier run moved were not counted, so a byte limit needs a fresh start.
		limits, err := b.inForce(ctx, b.want)
		if err != nil {
			return true, err
		}
		if _, countsBytes := limits.Limit(topology.MaxLengthBytes); differs && !countsBytes {
			if err := b.check(ctx, o.Queue, true); err != nil {
				return true, b.rollBack(ctx, err)
			}
			return true, b.replace(ctx, o.Queue)
		}
		// The head of the backlog has left already. The rest follows it, to stay behind it.
		if _, err := b.move(ctx, o.Queue); err != nil && !isRefusal(err) {
			return true, err
		}
	}
	return !differs, b.refill(ctx)
}

func (b *rebuild) replace(ctx context.Context, old topology.Queue) error {
	err := b.prepare(ctx, old)
	if err == nil {
		err = b.evacuate(ctx, old)
	}
	if err == nil {
		err = b.swap(ctx, old)
	}
	if err != nil {
		return b.rollBack(ctx, err)
	}
	return b.refill(ctx)
}

// rollBack refills the queue after a step that was refused. After a fault it leaves that to the next run.
func (b *rebuild) rollBack(ctx context.Context, cause error) error {
	if !isRefusal(cause) && !refused(cause) {
		return cause
	}
	b.logf(ctx, "Putting queue %q back: %s", b.want.Name, cause)
	if err := b.refill(ctx); err != nil {
		return fmt.Errorf("%s; putting the queue back failed too: %w", cause.Error(), err)
	}
	return rolledBack{cause}
}

// rolledBack wraps a failure that left nothing unfinished.
type rolledBack struct{ error }

func (e rolledBack) Unwrap() error { return e.error }

// leaveWorking makes sure, after a failure, that the queue exists and has its bindings.
func (b *rebuild) leaveWorking(ctx context.Context, cause error) error {
	if _, whole := errors.AsType[rolledBack](cause); cause == nil || whole {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), repairTime)
	defer cancel()
	exists, err := broker.Found(b.client.Queue(ctx, b.want.Vhost, b.want.Name))
	if err == nil && !exists {
		err = b.client.DeclareQueue(ctx, b.want)
	}
	if err == nil {
		err = b.moveBindings(ctx, b.scratch.Traffic, b.want.Name)
	}
	state := "The queue has its bindings."
	if err != nil {
		state = "Its bindings may lead to the second of these."
	}
	return &Refusal{
		fmt.Sprintf("The rebuild of queue %q is unfinished", b.want.Name),
		fmt.Sprintf("%s\n\nNothing is lost: messages that are not in the queue wait in %q and %q. %s Apply again to complete it.",
			cause, b.scratch.Backlog, b.scratch.Traffic, state),
	}
}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

func (b *rebuild) refusal(cause, detail string, args ...any) *Refusal {
	return &Refusal{fmt.Sprintf("Queue %q cannot be rebuilt: it %s", b.want.Name, cause), fmt.Sprintf(detail, args...)}
}
