package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const (
	// inFlightTime lets a message arrive that was routed just before its binding was removed.
	inFlightTime = 250 * time.Millisecond
	// directWatchTime is how long a queue that is published to by name must stay empty.
	directWatchTime = 2 * time.Second
)

func (b *rebuild) evacuate(ctx context.Context, old topology.Queue) error {
	// The bindings stay for the long first pass, so that an early refusal has little to take back.
	first, err := b.move(ctx, old)
	if err != nil {
		return err
	}
	if err := b.moveBindings(ctx, old.Name, b.scratch.Traffic); err != nil {
		return err
	}
	wait := inFlightTime
	if first.direct {
		wait = directWatchTime
	}
	if err := pause(ctx, wait); err != nil {
		return err
	}
	rest, err := b.move(ctx, old)
	if err != nil {
		return err
	}
	if rest.direct {
		return b.directTraffic()
	}
	return b.checkFit(ctx, old, first.Bytes+rest.Bytes)
}

func (b *rebuild) swap(ctx context.Context, old topology.Queue) error {
	// Someone may have bound the queue since the bindings were moved.
	if err := b.moveBindings(ctx, old.Name, b.scratch.Traffic); err != nil {
		return err
	}
	err := b.deleteDrained(ctx, old)
	if busy, ok := errors.AsType[*BusyError](err); ok {
		return b.busy(busy)
	}
	if err != nil {
		return err
	}
	b.logf(ctx, "Declaring queue %q anew", old.Name)
	if err = b.redeclare(ctx); refused(err) {
		// If an application was quicker, this is refused too, and the refill goes into its queue.
		if again := b.client.DeclareQueue(ctx, old); again != nil && !refused(again) {
			return again
		}
	}
	return err
}

// redeclare gives the node that answers time to hear that the old queue is gone.
func (b *rebuild) redeclare(ctx context.Context) error {
	return repeat(ctx, broker.ClusterLag, broker.ErrInequivalent, func() error { return b.client.DeclareQueue(ctx, b.want) })
}

// deleteDrained deletes a queue that has no bindings left, first moving on any late arrival.
func (b *rebuild) deleteDrained(ctx context.Context, q topology.Queue) error {
	for attempt := 0; ; attempt++ {
		err := b.DeleteQueue(ctx, q.Vhost, q.Name, false)
		if busy, ok := errors.AsType[*BusyError](err); !ok || busy.Held() > 0 || attempt == 3 {
			return err
		}
		late, err := b.move(ctx, q)
		if err != nil {
			return err
		}
		if late.direct && q.Name == b.want.Name {
			return b.directTraffic()
		}
		if err := pause(ctx, inFlightTime); err != nil {
			return err
		}
	}
}

// refill moves everything back into whichever queue has the name, and removes the scratch objects.
func (b *rebuild) refill(ctx context.Context) error {
	vhost := b.want.Vhost
	marker := func() (topology.Exchange, error) { return b.client.Exchange(ctx, vhost, b.scratch.Exchange) }
	if marked, err := broker.Found(broker.Await(ctx, broker.ClusterLag, marker)); !marked {
		return err
	}
	if err := b.point(ctx, b.want.Name, b.scratch.Backlog); err != nil {
		return err
	}
	var held []topology.Queue
	for _, name := range []string{b.scratch.Backlog, b.scratch.Traffic} {
		q, err := b.client.Queue(ctx, vhost, name)
		if errors.Is(err, broker.ErrNotFound) {
			continue
		}
		if err == nil {
			_, err = b.move(ctx, q)
		}
		if err != nil {
			return err
		}
		held = append(held, q)
	}
	if err := b.moveBindings(ctx, b.scratch.Traffic, b.want.Name); err != nil {
		return err
	}
	for _, wait := range []time.Duration{0, inFlightTime} {
		if err := pause(ctx, wait); err != nil {
			return err
		}
		for _, q := range held {
			if _, err := b.move(ctx, q); err != nil {
				return err
			}
		}
	}
	// The node that listed the bindings may have lagged, and what it missed would go with the queue.
	if err := b.moveBindings(ctx, b.scratch.Traffic, b.want.Name); err != nil {
		return err
	}
	if err := Each(held, func(q topology.Queue) error { return b.deleteDrained(ctx, q) }); err != nil {
		return err
	}
	return b.removeScratch(ctx, vhost, b.scratch, false)
}

type passed struct {
	broker.Moved
	// direct records that a message had come through the default exchange.
	direct bool
}

// move makes one pass over the messages that a queue holds now, to wherever the scratch exchange leads.
func (b *rebuild) move(ctx context.Context, from topology.Queue) (p passed, err error) {
	depth, err := broker.Await(ctx, broker.ClusterLag, func() (broker.Depth, error) { return b.client.QueueDepth(ctx, from.Vhost, from.Name) })
	if err != nil {
		return p, err
	}
	var limits topology.Effective
	if from.Type == topology.Quorum && depth.Ready > 0 {
		if limits, err = b.inForce(ctx, from); err != nil {
			return p, err
		}
	}
	lastLog := time.Time{}
	p.Moved, err = b.mover.Move(ctx, broker.Move{
		From: from, Count: depth.Ready, StopWhenRefused: true,
		Route: func(m *broker.Message) (string, error) {
			if !b.me.May(m) {
				return "", b.refusal("holds messages of another user",
					"A message has user_id %q, which the broker accepts only from that user or from one with the impersonator tag. Give %q that tag, or drain the queue.",
					m.UserID(), b.me.User)
			}
			p.direct = p.direct || m.Exchange() == ""
			return b.scratch.Exchange, nil
		},
		// A refusal hands messages back, which would drop those that are on their last delivery.
		Rescue: func(m *broker.Message) string {
			if limit, ok := limits.Limit(topology.DeliveryLimit); !ok || m.Returned() < limit {
				return ""
			}
			if !b.me.May(m) {
				m.Disown()
			}
			return b.scratch.Exchange
		},
		Progress: func(m broker.Moved) {
			if time.Since(lastLog) > 2*time.Second || m.Messages == depth.Ready {
				lastLog = time.Now()
				b.logf(ctx, "Rebuild of queue %q: moved %d of %s out of %q", b.want.Name, m.Messages, Count(depth.Ready, "message"), from.Name)
			}
		},
	})
	if p.Messages > 0 {
		b.carried.Store(true)
	}
	if err == nil && p.Refused > 0 {
		err = &Refusal{
			fmt.Sprintf("Messages from %q were rejected", from.Name),
			"The queue that they were moved to is full or unavailable, so they stay where they are. Let consumers make room.",
		}
	}
	return p, err
}
