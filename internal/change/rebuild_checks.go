package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const liveChangeHint = "or make the change with a rabbitmq_ttl_policy, which needs no rebuild."

// RebuildPreview is what a plan can tell of a rebuild.
type RebuildPreview struct {
	// Consumers comes from statistics and may be stale. Apply asks again.
	Messages, Consumers int64
	Bindings            int
}

// PreviewRebuild refuses what is already sure to be refused, without touching a message or a lease.
func (r *Runner) PreviewRebuild(ctx context.Context, want topology.Queue, carryMessages bool) (RebuildPreview, error) {
	var p RebuildPreview
	old, err := r.client.QueueWithTotals(ctx, want.Vhost, want.Name)
	if err != nil {
		return p, err
	}
	info, err := r.client.Info(ctx)
	if err != nil {
		return p, err
	}
	stats, err := r.client.View().QueueStats(ctx, want.Vhost, want.Name)
	if err != nil {
		return p, err
	}
	bindings, err := r.client.View().BindingsToQueue(ctx, want.Vhost, want.Name)
	if err != nil {
		return p, err
	}
	p.Consumers, p.Bindings = stats.Consumers, len(bindings)
	if old.Totals != nil {
		p.Messages = old.Totals.Messages
	}
	if old.Type == topology.Quorum {
		if depth, err := r.client.QueueDepth(ctx, want.Vhost, want.Name); err == nil && depth.Prompt {
			p.Messages, p.Consumers = depth.Ready, depth.Consumers
		}
	}
	b := &rebuild{Runner: r, want: want, version: info.Version}
	return p, b.checkBacklog(ctx, old.Queue, p.Messages, carryMessages)
}

// check refuses, before anything changes, what cannot be made lossless.
func (b *rebuild) check(ctx context.Context, old topology.Queue, carryMessages bool) error {
	state, err := b.client.QueueWithTotals(ctx, old.Vhost, old.Name)
	if err != nil {
		return err
	}
	if old.Type == topology.Quorum {
		_, err := b.position(ctx, old)
		if _, unknown := errors.AsType[*BusyError](err); unknown {
			return b.refusal("cannot be read", "%s. Bring its members back first.", err)
		}
		if err != nil {
			return err
		}
	}
	depth, err := b.settledDepth(ctx, old)
	switch {
	case err != nil:
		return err
	case state.Totals == nil:
		return b.refusal("does not report its message count", "Its node may be down.")
	case old.Type == topology.Classic && state.Totals.Unacked > 0 && depth.Consumers == 0:
		return b.busy(&BusyError{Queue: old.Name, Totals: *state.Totals})
	case depth.Consumers > 0:
		return b.refusal("has consumers or unacknowledged messages",
			"%s would be cut off, and any unacknowledged messages lost. Stop the consumers for the change, %s", Count(depth.Consumers, "consumer"), liveChangeHint)
	}
	if err := b.checkBacklog(ctx, old, depth.Ready, carryMessages); err != nil {
		return err
	}
	return Together(
		func() error {
			if b.client.Alarmed(ctx) {
				return b.refusal("cannot take messages", "The broker has a memory or disk alarm, which blocks publishers. Clear the alarm first.")
			}
			return nil
		},
		func() error { return b.checkNeighbours(ctx) },
		func() error { return b.checkHeld(ctx, old) },
		func() error {
			// Statistics that agree with the live count spare a pass that would end in the same refusal.
			stats, err := b.client.QueueStats(ctx, old.Vhost, old.Name)
			if err != nil || stats.Messages != depth.Ready {
				return err
			}
			return b.checkBytes(ctx, stats.Bytes)
		},
	)
}

func (b *rebuild) checkBacklog(ctx context.Context, old topology.Queue, messages int64, carryMessages bool) error {
	movable := []topology.QueueType{topology.Classic, topology.Quorum}
	switch {
	case old.Exclusive:
		return b.refusal("is exclusive to another connection", "Pick another name.")
	case !slices.Contains(movable, old.Type) || !slices.Contains(movable, b.want.Type):
		return b.refusal("is, or would be, a stream", "Offsets cannot be carried over. Make a queue with a new name.")
	case messages == 0:
		return nil
	case !carryMessages:
		return &Refusal{
			fmt.Sprintf("Queue %q holds %s, and this change needs it rebuilt", old.Name, Count(messages, "message")),
			"Set allow_rebuild = true to carry them over (their TTL clocks restart, and duplicates are possible), " + liveChangeHint,
		}
	}
	before, after, err := b.beforeAndAfter(ctx, old)
	if err != nil {
		return err
	}
	if limit, ok := after.Limit(topology.MaxLength); ok && messages > limit {
		return b.overLimit(topology.MaxLength, Count(messages, "message"), limit)
	}
	if limit, ok := before.Limit(topology.DeliveryLimit); ok && limit == 0 && !before.DeadLetters() {
		return b.refusal("has delivery_limit 0 and no dead-letter exchange", "An interrupted move would drop the messages in flight. Drain the queue first.")
	}
	// A millisecond for each message is a slow move's pace.
	if ttl, ok := after.Limit(topology.MessageTTL); ok && ttl < 5000+messages && !after.DeadLetters() && harsher(topology.MessageTTL, after, before) {
		return b.refusal("would drop its backlog at once",
			"With message_ttl %s and no dead-letter exchange, %s would expire before the apply ends. Set dead_letter, or drain the queue.",
			topology.FormatDuration(ttl), Count(messages, "message"))
	}
	if expires, ok := after.Limit(topology.Expires); ok && expires < 30_000+messages && harsher(topology.Expires, after, before) {
		return b.refusal("would expire with its backlog",
			"With expires %s and no consumer, the broker would delete it with %s in it. Use a longer expiry, or drain the queue.",
			topology.FormatDuration(expires), Count(messages, "message"))
	}
	return nil
}

func (b *rebuild) beforeAndAfter(ctx context.Context, old topology.Queue) (before, after topology.Effective, err error) {
	policies, err := b.client.Policies(ctx, old.Vhost)
	return topology.InForce(old, policies, b.version), topology.InForce(b.want, policies, b.version), err
}

// checkFit runs just before the old queue goes, when the backlog's true size is known.
func (b *rebuild) checkFit(ctx context.Context, old topology.Queue, bytes int64) error {
	before, after, err := b.beforeAndAfter(ctx, old)
	if err != nil {
		return err
	}
	// Under the limits that it had, what arrives meanwhile overflows as it always did.
	dropsMore := harsher(topology.Overflow, after, before)
	if limit, ok := after.Limit(topology.MaxLength); ok && (dropsMore || harsher(topology.MaxLength, after, before)) {
		var total int64
		for _, name := range []string{b.scratch.Backlog, b.scratch.Traffic} {
			depth, err := b.settledDepth(ctx, topology.Queue{Vhost: old.Vhost, Name: name})
			if err != nil {
				return err
			}
			total += depth.Ready
		}
		if total > limit {
			return b.overLimit(topology.MaxLength, Count(total, "message"), limit)
		}
	}
	if dropsMore || harsher(topology.MaxLengthBytes, after, before) {
		return b.checkBytes(ctx, bytes)
	}
	return nil
}

func (b *rebuild) checkBytes(ctx context.Context, bytes int64) error {
	after, err := b.inForce(ctx, b.want)
	if limit, ok := after.Limit(topology.MaxLengthBytes); ok && bytes > limit {
		return b.overLimit(topology.MaxLengthBytes, Count(bytes, "byte"), limit)
	}
	return err
}

func (b *rebuild) overLimit(s topology.Setting, has string, limit int64) error {
	return b.refusal("holds more than its new limit", "It holds %s, and %s = %d would drop the rest. Drain it below the limit first.", has, s.Attribute(), limit)
}

// checkNeighbours looks for objects that have taken the scratch names, and for queues that
// dead-letter into this one by its name.
func (b *rebuild) checkNeighbours(ctx context.Context) error {
	vhost := b.want.Vhost
	s, err := b.scene(ctx, vhost, b.client)
	if err != nil {
		return err
	}
	marker, err := b.client.Exchange(ctx, vhost, b.scratch.Exchange)
	if broker.IgnoreNotFound(err) != nil {
		return err
	}
	ours := marker.Arguments[argRebuildOf].Is(b.want.Name)
	taken := err == nil
	for _, q := range s.Queues {
		if q.Name == b.scratch.Exchange || q.Name == b.scratch.Backlog || q.Name == b.scratch.Traffic {
			taken = true
			continue
		}
		if q.Name == b.want.Name || !deadLettersByName(topology.InForce(q, s.Policies, s.Version), b.want.Name) {
			continue
		}
		depth, err := b.settledDepth(ctx, q)
		if broker.IgnoreNotFound(err) != nil {
			return err
		}
		if depth.Ready > 0 || depth.Consumers > 0 {
			return b.refusal("gets dead letters through the default exchange",
				"Queue %q is in use and dead-letters to it by name, and nothing catches such a message while the queue is gone. Wait until that queue is idle, or let it dead-letter through an exchange.", q.Name)
		}
	}
	if taken && !ours {
		return b.refusal("needs names that are taken", "Remove or rename the queues and the exchange whose names start with %q.", b.scratch.Exchange)
	}
	return nil
}

// checkHeld waits for a new count from a queue that may hold dead letters. The guard decides later.
func (b *rebuild) checkHeld(ctx context.Context, old topology.Queue) error {
	if old.Type != topology.Quorum {
		return nil
	}
	if mayHold, err := b.mayHideMessages(ctx, old); !mayHold {
		return err
	}
	// Dead letters that are merely on their way are gone by the second count.
	var totals broker.Totals
	for range 2 {
		if err := pause(ctx, statsTick+500*time.Millisecond); err != nil {
			return err
		}
		q, err := b.client.QueueWithTotals(ctx, old.Vhost, old.Name)
		if err != nil || q.Totals == nil || q.Totals.Held() == 0 {
			return err
		}
		totals = *q.Totals
	}
	return b.busy(&BusyError{Queue: old.Name, Totals: totals})
}

func (b *rebuild) busy(e *BusyError) error {
	if e.Held() > 0 {
		return b.refusal("holds dead letters", "%s, which cannot be fetched and would be lost. Repair its dead-letter route; the broker tries again every three minutes. Delayed retries must fall due first.", e)
	}
	return b.refusal("is in use", "%s. Stop its consumers for the change, %s", e, liveChangeHint)
}

func (b *rebuild) directTraffic() error {
	return b.refusal("gets messages through the default exchange",
		"Nothing catches a message that is published to the queue's name while the queue is gone. Pause those publishers or let them use an exchange, %s", liveChangeHint)
}
