package change

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// backlog is what a queue holds, as far as it is known.
type backlog struct {
	// totals and bytes are nil where the broker gives none.
	totals *broker.Totals
	bytes  *int64
	// live says that the totals are not from an earlier tick.
	live bool
}

// backlogs holds the exposed queues that exist, by name.
type backlogs map[string]*backlog

// fewQueues is how many quorum queues are asked one by one, which spares the wait for their next report.
const fewQueues = 16

// countBacklogs counts at least every message that was queued when it was called. Its cost is a few
// listings, however many queues there are.
func (r *Runner) countBacklogs(ctx context.Context, vhost string, exposures []topology.Exposure) (backlogs, error) {
	counts, err := r.listBacklogs(ctx, vhost, exposures)
	if err == nil {
		err = r.askQuorumQueues(ctx, vhost, exposures, counts)
	}
	if err != nil {
		return nil, err
	}
	stale := map[string]topology.QueueType{}
	for _, e := range exposures {
		b := counts[e.Queue]
		if b == nil {
			continue
		}
		switch n, known := b.atRisk(e); {
		case b.live && n > 0:
			// That settles it, so the other counts are not worth a wait.
			maps.DeleteFunc(counts, func(_ string, b *backlog) bool { return !b.live })
			return counts, nil
		case !b.live && e.Type != topology.Classic, b.live && !known:
			stale[e.Queue] = e.Type
		}
	}
	if len(stale) == 0 {
		return counts, nil
	}
	r.logf(ctx, "Waiting for fresh statistics on %s", Names(slices.Sorted(maps.Keys(stale))))
	samples, silent, err := r.awaitSamples(ctx, vhost, stale)
	if err != nil {
		return nil, err
	}
	fresh, err := r.listBacklogs(ctx, vhost, exposures)
	for name, b := range fresh {
		_, awaited := stale[name]
		switch sample := samples[name]; {
		case silent[name] != "":
			b.totals = nil
		case stale[name] == topology.Stream && sample.Known && sample.Messages == 0:
			b.totals = &broker.Totals{} // The broker gives no totals for a stream.
		case awaited && sample.Known:
			b.bytes = &sample.Bytes
		case !awaited && !b.live && counts[name] != nil:
			fresh[name] = counts[name]
		}
	}
	return fresh, err
}

func (r *Runner) listBacklogs(ctx context.Context, vhost string, exposures []topology.Exposure) (backlogs, error) {
	queues, err := r.client.QueuesWithTotals(ctx, vhost)
	all := make(backlogs, len(queues))
	for _, q := range queues {
		all[q.Name] = backlogOf(q)
	}
	counts := backlogs{}
	for _, e := range exposures {
		if b := all[e.Queue]; b != nil {
			counts[e.Queue] = b
		}
	}
	return counts, err
}

func backlogOf(q broker.QueueState) *backlog {
	return &backlog{totals: q.Totals, live: q.Type == topology.Classic && q.Totals != nil}
}

// glanceAtBacklogs is countBacklogs for a plan: it does not wait, and leaves out what it cannot tell.
func (r *Runner) glanceAtBacklogs(ctx context.Context, vhost string, exposures []topology.Exposure) (backlogs, error) {
	counts := backlogs{}
	for _, e := range exposures {
		q, err := r.client.View().QueueWithTotals(ctx, vhost, e.Queue)
		if err == nil && counts[e.Queue] == nil {
			counts[e.Queue] = backlogOf(q)
		}
		if err == nil && e.Hazard == topology.OverBytes {
			var stats broker.Stats
			if stats, err = r.client.View().QueueStats(ctx, vhost, e.Queue); stats.Known {
				counts[e.Queue].bytes = &stats.Bytes
			}
		}
		if broker.IgnoreNotFound(err) != nil {
			return nil, err
		}
	}
	return counts, r.askQuorumQueues(ctx, vhost, exposures, counts)
}

// askQuorumQueues replaces stale totals where a queue's own answer tells all that matters.
// That answer has only the ready messages.
func (r *Runner) askQuorumQueues(ctx context.Context, vhost string, exposures []topology.Exposure, counts backlogs) error {
	hazards := map[string][]topology.Hazard{}
	for _, e := range exposures {
		if e.Type == topology.Quorum && counts[e.Queue] != nil {
			hazards[e.Queue] = append(hazards[e.Queue], e.Hazard)
		}
	}
	if len(hazards) > fewQueues {
		return nil
	}
	return Each(slices.Collect(maps.Keys(hazards)), func(name string) error {
		depth, err := r.client.QueueDepth(ctx, vhost, name)
		if err != nil || !depth.Prompt || slices.Contains(hazards[name], topology.HeldDiscarded) {
			return ctx.Err()
		}
		if depth.Consumers > 0 && slices.ContainsFunc(hazards[name], func(h topology.Hazard) bool { return h != topology.OverLength }) {
			return nil
		}
		// A queue without a leader answers zero at once.
		if _, err := r.client.QuorumPosition(ctx, vhost, name); errors.Is(err, broker.ErrNoLeader) {
			counts[name].totals = nil
		} else if err == nil {
			counts[name].totals, counts[name].live = &broker.Totals{Messages: depth.Ready, Ready: depth.Ready}, true
		}
		return ctx.Err()
	})
}

// awaitSamples waits until the queues' statistics are newer than the call. silent holds those that gave none.
func (r *Runner) awaitSamples(
	ctx context.Context, vhost string, queues map[string]topology.QueueType,
) (samples map[string]broker.Stats, silent map[string]topology.QueueType, err error) {
	collects, err := r.client.CollectsStats(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !collects {
		return nil, nil, pause(ctx, statsAge)
	}
	silent = maps.Clone(queues)
	sampled := map[string]bool{}
	for start := time.Now(); ; {
		last := samples
		if samples, err = r.client.AllQueueStats(ctx, vhost); err != nil {
			return nil, nil, err
		}
		aged := time.Since(start) >= statsAge
		maps.DeleteFunc(silent, func(name string, kind topology.QueueType) bool {
			now, exists := samples[name]
			if last != nil && now.Known && now.Sample != last[name].Sample {
				sampled[name] = true
			}
			// Only a quorum queue reports when nothing has happened. New samples alone do not vouch for
			// the count of bytes, which the broker collects on another timer.
			return !exists || now.Known && aged && (sampled[name] || kind != topology.Quorum)
		})
		if len(silent) == 0 || time.Since(start) > proofPatience {
			return samples, silent, nil
		}
		if err := pause(ctx, time.Second); err != nil {
			return nil, nil, err
		}
	}
}
