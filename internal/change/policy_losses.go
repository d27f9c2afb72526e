package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// refuseLosses returns a topology.Problem unless the exposures are shown to cost no message.
func (r *Runner) refuseLosses(ctx context.Context, c topology.PolicyChange, exposures []topology.Exposure) error {
	if slices.ContainsFunc(exposures, isRetargeting) {
		s, err := r.client.Snapshot(ctx, c.Policy.Vhost)
		if err != nil {
			return err
		}
		s.Policies = c.On(s.Policies)
		broken := map[string]bool{}
		for _, f := range routing.Analyse(s).Findings {
			broken[f.Queue] = broken[f.Queue] || f.Code.Severity() == routing.Error
		}
		exposures = slices.DeleteFunc(slices.Clone(exposures), func(e topology.Exposure) bool { return isRetargeting(e) && !broken[e.Queue] })
	}
	if len(exposures) == 0 {
		return nil
	}
	counts, err := r.countBacklogs(ctx, c.Policy.Vhost, exposures)
	if stops := losses(c, exposures, counts); err == nil && len(stops) > 0 {
		return stops[max(slices.IndexFunc(stops, func(l loss) bool { return l.certain }), 0)].Problem
	}
	return err
}

func isRetargeting(e topology.Exposure) bool { return e.Hazard == topology.Retargeted }

// atRisk returns how many messages the exposure would cost, or bytes for topology.OverBytes.
func (b *backlog) atRisk(e topology.Exposure) (n int64, known bool) {
	if b.totals == nil {
		return 0, false
	}
	t := *b.totals
	switch e.Hazard {
	case topology.OverLength:
		return max(t.Ready-e.Limit, 0), true
	case topology.OverBytes:
		if t.Ready == 0 || b.bytes == nil {
			return 0, t.Ready == 0
		}
		return max(*b.bytes-e.Limit, 0), true
	case topology.HeldDiscarded:
		return t.Held(), true
	case topology.QueueExpiry:
		if t.Unacked > 0 { // Someone is using the queue.
			return 0, true
		}
	}
	return t.Messages, true
}

// loss is the harm that a policy change would do to the queues that share a hazard.
type loss struct {
	topology.Problem
	effect string
	// certain is false if the loss rests on counts that are stale or missing.
	certain bool
}

// losses words the exposures that would cost messages, or that cannot be shown not to, as Harmful problems.
func losses(c topology.PolicyChange, exposures []topology.Exposure, counts backlogs) []loss {
	type cause struct {
		hazard topology.Hazard
		field  string
		known  bool
	}
	type tally struct {
		queues  []string
		n       int64
		certain bool
	}
	var causes []cause
	tallies := map[cause]*tally{}
	for _, e := range exposures {
		b := counts[e.Queue]
		if b == nil {
			continue
		}
		n, known := b.atRisk(e)
		if known && n == 0 {
			continue
		}
		key := cause{e.Hazard, e.Field, known}
		if tallies[key] == nil {
			causes, tallies[key] = append(causes, key), &tally{}
		}
		t := tallies[key]
		t.queues, t.n, t.certain = append(t.queues, e.Queue), t.n+n, t.certain || known && b.live && e.Hazard != topology.OverBytes
	}

	doing, force := "Writing", "set force_destroy = true."
	if c.Remove {
		doing, force = "Destroying", "apply force_destroy = true first."
	}
	found := make([]loss, len(causes))
	for i, key := range causes {
		t, words := tallies[key], hazardWords[key.hazard]
		harm := "would drop " + Count(t.n, words.unit)
		effect := fmt.Sprintf(words.effect, Names(t.queues), key.field)
		if !key.known {
			harm, effect = "could drop messages", effect+" The broker gives no current count of what is there."
		}
		found[i] = loss{topology.Problem{
			Kind: topology.Harmful, Field: key.field,
			Summary: fmt.Sprintf("%s %s %q %s", doing, c.Policy.Kind(), c.Policy.Name, harm),
			Detail:  effect + " " + words.remedy + ", or " + force,
		}, effect, t.certain}
	}
	return found
}

const overLimitEffect = "What %s holds beyond the new %s would be taken off its head at once, and dead-lettered or discarded."

// hazardWords holds formats that take the queues and the policy key.
var hazardWords = map[topology.Hazard]struct{ unit, effect, remedy string }{
	topology.OverLength: {"message", overLimitEffect, "Drain it below the limit"},
	topology.OverBytes:  {"queued byte", overLimitEffect, "Drain it below the limit"},
	topology.NoDeadLettering: {
		"message", "The messages in %s keep any deadline that they got on arrival, and without a %s they would expire with nowhere to go.", "Drain it, keep dead-lettering",
	},
	topology.Retargeted: {
		"message", "The messages in %s go to the target in force when they die, and with the new %s they would reach no queue.",
		"Make the new path first, for example by referring to a route's target",
	},
	topology.HeldDiscarded: {
		"undelivered dead letter", "The broker discards the dead letters held in %s once its %s is no longer at-least-once.",
		"Repair the dead-letter route and wait for them to leave (the broker tries every three minutes)",
	},
	topology.QueueExpiry: {
		"message", "No consumer is working on %s, so under the new %s the broker would delete it with its messages, dead-lettering none.", "Drain it",
	},
	topology.Retention: {"message", "The new %[2]s may truncate stream %[1]s, whose size and age cannot be checked.", "Keep its retention"},
}
