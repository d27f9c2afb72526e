package change

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// A quorum queue has no conditional delete, and its counts are either stale or, over AMQP, zero
// when it does not answer. What can be read live is the position of its Raft log. So the proof is:
// counts of zero that were taken while the log stood still, and a log that still stands there.

const (
	// statsTick is how often a quorum queue reports its counts.
	statsTick = 5 * time.Second
	// statsAge is the most that a sample can lag: one tick of the queue, one of the collector, and a margin.
	statsAge     = 2*statsTick + time.Second
	pollInterval = 400 * time.Millisecond
	// maxStirs is how often the log may move during one proof before the queue counts as in use.
	maxStirs      = 8
	proofPatience = 90 * time.Second
)

// proveQuorumIdle returns where the log stands. hadMessages says that the queue's last report was not zero.
func (r *Runner) proveQuorumIdle(ctx context.Context, q topology.Queue, hadMessages bool) (broker.LogPosition, error) {
	var none broker.LogPosition
	mayHold, err := r.mayHideMessages(ctx, q)
	if err != nil {
		return none, err
	}
	for range maxStirs {
		before, err := r.position(ctx, q)
		if err != nil {
			return none, err
		}
		depth, err := r.quorumDepth(ctx, q)
		if err != nil && !noAMQP(err) {
			return none, err
		}
		// A live count covers everything except held dead letters and delayed retries.
		live := err == nil && depth.Prompt
		if live && !mayHold && hadMessages && (before.Replicated || !r.carried.Load()) {
			if mayHold, err = r.totalsDisagree(ctx, q); err != nil {
				return none, err
			}
		}
		if before.Applied && (!live || mayHold) {
			if err := r.awaitFreshCounts(ctx, q, before, live); err != nil && !errors.Is(err, errStirred) {
				return none, err
			}
		}
		after, err := r.position(ctx, q)
		if err != nil || before.Applied && after == before {
			return after, err
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return none, err
		}
	}
	return none, &BusyError{Queue: q.Name, Cause: "is still in use: messages or consumers keep arriving"}
}

// totalsDisagree gives the leader's own count a tick to confirm a live count of zero. A node that has
// lost track of the leader answers zero too, and at once; so may another broker of the same name.
func (r *Runner) totalsDisagree(ctx context.Context, q topology.Queue) (bool, error) {
	err := repeat(ctx, statsTick+time.Second, broker.ErrNotEmpty, func() error {
		now, err := r.client.QueueWithTotals(ctx, q.Vhost, q.Name)
		if err == nil && (now.Totals == nil || now.Totals.Messages > 0) {
			return broker.ErrNotEmpty
		}
		return err
	})
	if errors.Is(err, broker.ErrNotEmpty) {
		return true, nil
	}
	return false, err
}

func (r *Runner) position(ctx context.Context, q topology.Queue) (broker.LogPosition, error) {
	position, err := broker.Repeat(ctx, statsTick, broker.ErrNoLeader, func() (broker.LogPosition, error) {
		return r.client.QuorumPosition(ctx, q.Vhost, q.Name)
	})
	switch {
	case errors.Is(err, broker.ErrNoLeader):
		err = &BusyError{Queue: q.Name, Cause: "has no leader, so its message count is unknown"}
	case errors.Is(err, broker.ErrMemberDown):
		err = &BusyError{Queue: q.Name, Cause: "cannot be checked: the broker answers HTTP 500 about its members, as it does while one's node is down"}
	}
	return position, err
}

// quorumDepth returns a *BusyError for live counts above zero.
func (r *Runner) quorumDepth(ctx context.Context, q topology.Queue) (broker.Depth, error) {
	depth, err := r.settledDepth(ctx, q)
	switch {
	case errors.Is(err, broker.ErrNotFound): // The AMQP node lags, or the queue went just now. The next read tells.
		return broker.Depth{}, nil
	case err != nil:
	case depth.Ready > 0:
		err = &BusyError{Queue: q.Name, Messages: depth.Ready, Ready: depth.Ready}
	case depth.Consumers > 0:
		err = &BusyError{Queue: q.Name, Cause: "still has " + Count(depth.Consumers, "consumer") + " or holders of unacknowledged messages"}
	}
	return depth, err
}

// settledDepth gives a consumer that has just left the moment that a queue needs to notice.
func (r *Runner) settledDepth(ctx context.Context, q topology.Queue) (broker.Depth, error) {
	for attempt := 0; ; attempt++ {
		depth, err := r.client.QueueDepth(ctx, q.Vhost, q.Name)
		if err != nil || depth.Consumers == 0 && depth.Prompt || attempt == 4 {
			return depth, err
		}
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return depth, err
		}
	}
}

var errStirred = errors.New("the queue's log moved")

// awaitFreshCounts waits for counts that were taken while the log stood at position, and checks them.
func (r *Runner) awaitFreshCounts(ctx context.Context, q topology.Queue, position broker.LogPosition, consumersKnown bool) error {
	r.logf(ctx, "Waiting for fresh statistics on quorum queue %q", q.Name)
	defer r.quorum.enter(ctx, r.client, q.Vhost)()
	w, watched := r.quorum.baseline(q, position)
	for newSamples := 0; ; watched = true {
		stats, err := r.client.QueueStats(ctx, q.Vhost, q.Name)
		if err != nil {
			return err
		}
		if !watched {
			w = watch{position, time.Now(), stats.Sample}
		}
		if stats.Known && stats.Sample != w.sample {
			w.sample = stats.Sample
			newSamples++
		}
		// The first new sample may have been taken before the watch began; the second cannot. That vouches
		// for the totals only: the broker collects the count of consumers on another timer.
		aged := time.Since(w.since) >= statsAge
		if newSamples >= 2 && consumersKnown || newSamples >= 1 && aged {
			return r.checkCounts(ctx, q, stats)
		}
		if aged && !stats.Known {
			collects, err := r.client.CollectsStats(ctx)
			switch {
			case err != nil:
				return err
			case !collects && consumersKnown:
				return r.checkCounts(ctx, q, stats)
			case !collects:
				return &BusyError{Queue: q.Name, Cause: "cannot be checked for consumers: the broker's metrics collector is off and its AMQP port is out of reach"}
			}
		}
		if time.Since(w.since) > proofPatience && newSamples == 0 {
			return &BusyError{Queue: q.Name, Cause: "reports no new statistics, so its message count is unknown"}
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
		now, err := r.position(ctx, q)
		if err != nil {
			return err
		}
		if now != position {
			return errStirred
		}
	}
}

// watch records that a queue's log stood at position at a time, and which sample was the newest then.
type watch struct {
	position broker.LogPosition
	since    time.Time
	sample   int64
}

// quorumWatches lets a destroy of many queues wait for statistics once. When several proofs wait in
// one vhost, it starts a watch on every quorum queue there. A later proof that finds the log where
// the watch saw it has its waiting behind it, and still reads the counts live.
type quorumWatches struct {
	vhosts  sync.Map
	watches sync.Map
}

type vhostWatch struct {
	waiting atomic.Int64
	start   sync.Once
}

const (
	crowd      = 4
	maxWatched = 2000
)

func (ws *quorumWatches) enter(ctx context.Context, client *broker.Client, vhost string) (leave func()) {
	stored, _ := ws.vhosts.LoadOrStore(vhost, &vhostWatch{})
	v := stored.(*vhostWatch)
	if v.waiting.Add(1) >= crowd {
		v.start.Do(func() { go ws.watchAll(ctx, client, vhost) })
	}
	return func() { v.waiting.Add(-1) }
}

// watchAll drops its errors: a queue without a watch merely waits for itself.
func (ws *quorumWatches) watchAll(ctx context.Context, client *broker.Client, vhost string) {
	queues, _ := client.Queues(ctx, vhost)
	positions := map[string]broker.LogPosition{}
	for _, q := range queues {
		if q.Type == topology.Quorum && len(positions) < maxWatched && ctx.Err() == nil {
			if position, err := client.QuorumPosition(ctx, vhost, q.Name); err == nil {
				positions[q.Name] = position
			}
		}
	}
	samples, err := client.AllQueueStats(ctx, vhost)
	if err != nil {
		return
	}
	for name, position := range positions {
		ws.watches.Store([2]string{vhost, name}, watch{position, time.Now(), samples[name].Sample})
	}
}

// baseline hands out a watch once only, since a queue that is made again starts its log again.
func (ws *quorumWatches) baseline(q topology.Queue, position broker.LogPosition) (watch, bool) {
	stored, _ := ws.watches.LoadAndDelete([2]string{q.Vhost, q.Name})
	w, ok := stored.(watch)
	return w, ok && w.position == position
}
