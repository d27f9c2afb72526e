package routing

import (
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// The broker drops a dead letter that is routed to a queue where it has died before, unless it was
// rejected there or since. So a cycle is a way back on which every death is automatic.

// cycleSteps bounds the deaths that are followed for one dead letter.
const cycleSteps = 500

// death is a message that dies in a queue.
type death struct {
	source *source
	letter
}

// deaths returns the ways in which a dead letter that is routed to q can die there in turn.
func (r *router) deaths(from death, q *queue, reasons func(*source) []string) []death {
	s := r.source(q)
	if s.target == nil {
		return nil
	}
	var found []death
	for _, reason := range reasons(s) {
		found = append(found, death{s, letter{s.outKey(from.key), s.Name, reason, topology.String(from.source.target.Name)}})
	}
	return found
}

func (r *router) outcome(d death) *outcome {
	if t := r.fate(d.source, exactKey(d.key)).trials[0]; t.reason == "" {
		return t.outcome
	}
	return r.route(d.source.target, d.letter)
}

// wayBack returns the queues through which the dead letter certainly can return to its own, or nil.
// It also reports whether it searched to the end.
func (r *router) wayBack(start death, reasons func(*source) []string) (way []string, complete bool) {
	before := map[death]death{start: {}}
	for pending := []death{start}; len(pending) > 0; pending = pending[1:] {
		d := pending[0]
		targets := r.outcome(d).must
		if slices.Contains(targets, start.source.queue) {
			for ; d.source != nil; d = before[d] {
				way = append(way, d.queue)
			}
			slices.Reverse(way)
			// A way that passes another queue twice ends there, in a cycle of that queue's.
			if len(distinct(slices.Clone(way))) == len(way) {
				return way, true
			}
			way, targets = nil, nil
		}
		for _, q := range targets {
			for _, next := range r.deaths(d, q, reasons) {
				if _, seen := before[next]; !seen {
					before[next], pending = d, append(pending, next)
				}
			}
		}
		if len(before) > cycleSteps {
			return nil, false
		}
	}
	return nil, true
}

// vanishes reports whether every copy of the dead letter is dropped if no consumer takes it.
func (r *router) vanishes(d death, history []*queue, steps *int) bool {
	o := r.outcome(d)
	if *steps++; *steps > cycleSteps || o.doubt != "" || len(o.may) > wideSteps {
		return false
	}
	history = append(history, d.source.queue)
	return !slices.ContainsFunc(o.may, func(q *queue) bool {
		return !slices.Contains(history, q) &&
			!slices.ContainsFunc(r.deaths(d, q, (*source).configuredReasons), func(next death) bool { return r.vanishes(next, history, steps) })
	})
}

const cycleRemedy = "Send messages that expire, overflow or pass the delivery limit to a queue that does not lead back, " +
	"as rabbitmq_retry_ladder does, or remove that limit from one queue of the cycle."

func (a *analysis) checkCycles(r *report, s *source, examples []example) {
	if !a.partial && a.feeder[s.queue] == nil && !slices.ContainsFunc(s.links, func(l *link) bool { return a.relays[l.from] }) {
		return // No dead letter comes here.
	}
	var partial []string
	complete, broken := true, false
	for _, reason := range s.configuredReasons() {
		var way []string
		certain, loose := true, true
		for _, e := range examples {
			if !e.covers(reason) {
				continue
			}
			d := death{s, letter{key: e.key, queue: s.Name, reason: reason}}
			found, searched := a.wayBack(d, (*source).configuredReasons)
			lost := e.delivered == no || found != nil && a.vanishes(d, nil, new(int))
			if found != nil {
				way, loose = found, loose && (e.loose || !lost)
			}
			certain, complete = certain && lost && a.fate(s, e.keys).complete, complete && searched
		}
		if way != nil && certain {
			r.add(Cycle, cycleRemedy, "dead-letters (%s) in a cycle with no rejection in it: %s. The broker drops each message that comes round.", reason, cycleText(way))
			return
		}
		if way != nil {
			partial, broken = way, broken || !loose
		}
	}
	switch {
	case partial != nil:
		r.add(PartialCycle, cycleRemedy, "sends some of its dead letters, or a copy of them, round a cycle with no rejection in it: %s. The broker drops those.",
			cycleText(partial)).Broken = broken
	case !complete:
		r.add(RouteUnknown, "Try the path with a real message.", "dead-letters through too many queues to rule out a cycle.")
	case s.hasDefaultDeliveryLimit() && !a.partial:
		a.checkDefaultLimitCycle(r, s, examples)
	}
}

func (a *analysis) checkDefaultLimitCycle(r *report, s *source, examples []example) {
	for _, e := range examples {
		if !e.covers(topology.ReasonDeliveryLimit) {
			continue
		}
		d := death{s, letter{key: e.key, queue: s.Name, reason: topology.ReasonDeliveryLimit}}
		if way, _ := a.wayBack(d, (*source).automaticReasons); way != nil {
			r.add(DefaultLimitCycle, "Set the delivery limit to -1, or route by reason, as rabbitmq_retry_ladder does.",
				"has the default delivery limit of %d, and a message that passes it goes round a cycle with no rejection in it: %s. The broker drops it.",
				topology.DefaultDeliveryLimit, cycleText(way))
			return
		}
	}
}

func cycleText(way []string) string {
	var text strings.Builder
	for _, name := range way {
		text.WriteString(strconv.Quote(name) + " -> ")
	}
	return text.String() + strconv.Quote(way[0])
}
