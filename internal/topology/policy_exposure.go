package topology

import (
	"math"
	"slices"
	"strconv"
)

// Hazard is a way in which a policy change can drop messages that are already queued.
type Hazard int

// The hazards.
const (
	// OverLength and OverBytes take the excess over a new limit off the head of the queue.
	OverLength Hazard = iota
	OverBytes
	// NoDeadLettering leaves deadlines running with nowhere to go. They were fixed when each message
	// arrived, perhaps by its publisher or an earlier policy, so any message may have one.
	NoDeadLettering
	// Retargeted sends those messages down another path. It is a hazard only if that path is broken.
	Retargeted
	// HeldDiscarded drops the dead letters that an at-least-once queue could not deliver yet.
	HeldDiscarded
	// QueueExpiry deletes a queue that nobody consumes from, with what it holds.
	QueueExpiry
	// Retention truncates a stream.
	Retention
)

// Exposure is a hazard to one queue. Whether it costs messages depends on what the queue holds.
type Exposure struct {
	Queue  string
	Type   QueueType
	Hazard Hazard
	// Field is the policy key behind it, and Limit the new value of a numeric one.
	Field string
	Limit int64
}

// Exposures returns the hazards that the change brings to the snapshot's queues. Where the broker
// is left to break a tie, it returns those of every outcome.
func (c PolicyChange) Exposures(s Snapshot) []Exposure {
	if c.Idle(s.Policies) || !c.Policy.Definition.Known() {
		return nil
	}
	found := c.exposures(s)
	if !c.Remove && CheckPattern(c.Policy.Pattern) != nil {
		c.Policy.Pattern = "" // It may match any queue.
		found = append(found, c.exposures(s)...)
	}
	seen := map[Exposure]bool{}
	return slices.DeleteFunc(found, func(e Exposure) bool {
		again := seen[e]
		seen[e] = true
		return again
	})
}

func (c PolicyChange) exposures(s Snapshot) []Exposure {
	after := c.On(s.Policies)
	versions := slices.DeleteFunc(slices.Concat(s.Policies, after), func(p Policy) bool { return !p.Is(c.Policy) })
	var found []Exposure
	for _, q := range s.Queues {
		if q.Policy != c.Policy.Name && !slices.ContainsFunc(versions, func(p Policy) bool { return p.Targets(q) }) {
			continue
		}
		before := InForce(q, s.Policies, s.Version)
		for _, policy := range possibleWinners(q, after, false, s.Version) {
			for _, operator := range possibleWinners(q, after, true, s.Version) {
				found = append(found, exposuresOf(q, before, InForce(q, slices.Concat(policy, operator), s.Version))...)
			}
		}
	}
	return found
}

// possibleWinners returns each policy that the broker may pick as a list of one, or one empty list.
func possibleWinners(q Queue, policies []Policy, operator bool, v Version) [][]Policy {
	all := Contenders(q, policies, operator, v)
	winners := [][]Policy{all[:min(len(all), 1)]}
	for i := 1; i < len(all) && all[i].Priority == all[0].Priority; i++ {
		winners = append(winners, all[i:i+1])
	}
	return winners
}

func exposuresOf(q Queue, before, after Effective) []Exposure {
	var found []Exposure
	add := func(h Hazard, field string, limit int64) {
		found = append(found, Exposure{q.Name, q.Type, h, field, limit})
	}
	tightened := func(h Hazard, s Setting, limit func(Effective, Setting) (int64, bool)) {
		had, limited := limit(before, s)
		if now, ok := limit(after, s); ok && (!limited || now < had) {
			add(h, s.Key(), now)
		}
	}
	if q.Type == Stream {
		tightened(Retention, MaxLengthBytes, Effective.Limit)
		if retainedSeconds(q, after) < retainedSeconds(q, before) {
			add(Retention, keyMaxAge, 0)
		}
		return found
	}
	tightened(OverLength, MaxLength, Effective.trimsTo)
	tightened(OverBytes, MaxLengthBytes, Effective.trimsTo)
	tightened(QueueExpiry, Expires, Effective.Limit)
	if before.DeadLetters() && !after.DeadLetters() {
		add(NoDeadLettering, DeadLetterExchange.Key(), 0)
	}
	for _, s := range []Setting{DeadLetterExchange, DeadLetterRoutingKey} {
		// At-least-once holds what it cannot deliver.
		if before.DeadLetters() && after.DeadLetters() && !after.AtLeastOnce() && before.Value(s) != after.Value(s) {
			add(Retargeted, s.Key(), 0)
			break
		}
	}
	if before.AtLeastOnce() && !after.AtLeastOnce() {
		add(HeldDiscarded, DeadLetterStrategy.Key(), 0)
	}
	return found
}

// trimsTo returns the limit down to which a policy change cuts the queue. A classic queue is cut
// even with reject-publish.
func (e Effective) trimsTo(s Setting) (int64, bool) {
	limit, ok := e.Limit(s)
	return limit, ok && (e.Type != Quorum || e.Overflow() != RejectPublish)
}

var ageUnits = map[byte]float64{'Y': 365 * 86400, 'M': 30 * 86400, 'D': 86400, 'h': 3600, 'm': 60, 's': 1}

// retainedSeconds returns a stream's max-age, for which the policy wins over the argument.
func retainedSeconds(q Queue, e Effective) float64 {
	for _, v := range []Value{e.Policy.Definition[keyMaxAge], q.Arguments["x-"+keyMaxAge]} {
		if age, ok := v.Text(); ok && maxAge.MatchString(age) {
			n, _ := strconv.ParseFloat(age[:len(age)-1], 64)
			return n * ageUnits[age[len(age)-1]]
		}
	}
	return math.Inf(1)
}
