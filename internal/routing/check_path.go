package routing

import (
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// checkPath follows the queue's dead letters.
func (a *analysis) checkPath(r *report, s *source) {
	if s.target == nil {
		return
	}
	if !s.target.exists {
		r.add(ExchangeMissing, "Create the exchange and bind a queue to it, or correct the name.",
			"dead-letters to %s, which does not exist%s. %s", s.target, s.setBy(), s.loss())
		return
	}
	examples := a.examples(s)
	if a.checkRouted(r, s, examples) {
		a.checkCycles(r, s, examples)
		a.checkDurable(r, s, examples)
		a.checkCopies(r, examples)
	}
}

func (s *source) setBy() string {
	if name := s.settings.Sources[topology.DeadLetterExchange].Policy; name != "" {
		return fmt.Sprintf(" (policy %q names it)", name)
	}
	return ""
}

func (s *source) loss() string {
	if s.settings.AtLeastOnce() {
		return "Those dead letters pile up in the queue, out of any consumer's reach."
	}
	return "The broker drops those dead letters without a trace."
}

// checkRouted reports the dead letters that reach no queue. It returns false if none can.
func (a *analysis) checkRouted(r *report, s *source, examples []example) bool {
	if !slices.ContainsFunc(examples, func(e example) bool { return e.delivered != no }) && a.allLost(s) {
		a.reportUnroutable(r, s)
		return false
	}
	var keys, reasons []string
	var keysBroken, reasonsBroken bool
	for _, e := range examples {
		someDelivered := func(like func(trial) bool) bool {
			return slices.ContainsFunc(a.fate(s, e.keys).trials, func(t trial) bool { return t.delivered != no && like(t) })
		}
		switch {
		case e.delivered != no:
		case e.reason != "" && someDelivered(func(t trial) bool { return t.key == e.key }):
			reasons = append(reasons, e.reason)
			reasonsBroken = reasonsBroken || e.covers(s.configuredReasons()...) &&
				(!e.loose || !someDelivered(func(t trial) bool { return t.covers(e.reason) }))
		default:
			keys, keysBroken = append(keys, e.key), keysBroken || !e.loose
		}
	}
	if len(keys) > 0 {
		r.add(SomeKeysUnroutable, "Set a dead-letter routing key, bind a queue for the other keys, or give the exchange an alternate exchange.",
			"dead-letters with each message's own routing key, and %s routes keys such as %s to no queue. %s",
			s.target, quoted(distinct(keys)), s.loss()).Broken = keysBroken
	}
	if len(reasons) > 0 {
		r.add(ReasonUnroutable, "Add a route for each such reason, or give the exchange an alternate exchange.",
			"can dead-letter for the reason %s, which %s routes to no queue. %s",
			quoted(distinct(reasons)), s.target, s.loss()).Broken = reasonsBroken
	}
	if i := slices.IndexFunc(examples, func(e example) bool { return e.delivered == maybe }); i >= 0 {
		r.add(RouteUnknown, "Try the path with a real message, or add an alternate exchange that leads to a queue.",
			"dead-letters along a path that cannot be checked: %s.", examples[i].doubt)
	}
	return true
}

func (a *analysis) allLost(s *source) bool {
	return !slices.ContainsFunc(a.possible(s), func(keys keySet) bool {
		f := a.fate(s, keys)
		return !f.complete || slices.ContainsFunc(f.trials, func(t trial) bool { return t.delivered != no })
	})
}

func (a *analysis) reportUnroutable(r *report, s *source) {
	keys := fmt.Sprintf("key %q", s.key)
	if !s.rekeys {
		var texts []string
		for _, k := range a.possible(s) {
			texts = append(texts, k.text)
		}
		keys = fmt.Sprintf("each message's own routing key (%s)", quoted(texts))
	}
	remedy := "Bind a queue to the exchange."
	var bound []string
	for _, l := range s.target.links[:min(len(s.target.links), 100)] {
		if !l.gone {
			bound = append(bound, l.RoutingKey)
		}
	}
	switch {
	case s.target.Name == "":
		remedy = "Set the dead-letter routing key to the name of a queue that exists."
	case s.target.keys != nil && len(bound) > 0:
		remedy = fmt.Sprintf("Bind a queue for that key, or set a dead-letter routing key that leads to one. The exchange's bindings include %s.", quoted(distinct(bound)))
	}
	r.add(Unroutable, remedy, "dead-letters to %s%s with %s, which reaches no queue. %s", s.target, s.setBy(), keys, s.loss())
}

func (a *analysis) checkDurable(r *report, s *source, examples []example) {
	if !s.Durable || s.Exclusive {
		return
	}
	for _, e := range examples {
		part := a.transientPart(e.outcome)
		if part != "" && e.delivered != no && a.routeAfterRestart(s.target, s.letter(e)).delivered == no {
			r.add(RouteNotDurable, "Declare every exchange and queue on the way as durable.",
				"survives a restart of the broker, but its dead letters' way does not: %s is not durable.", part)
			return
		}
	}
}

// letter returns the dead letter of an example.
func (s *source) letter(e example) letter {
	if e.reason == "" {
		return letter{key: e.key, queue: s.Name, reason: s.likelyReasons()[0]}
	}
	return letter{key: e.key, queue: s.Name, reason: e.reason}
}

func (o *outcome) transientPart() string {
	for _, x := range o.visited {
		if x.exists && !x.Durable {
			return x.String()
		}
	}
	for _, s := range o.steps {
		if s.queue != nil && s.link.transient() {
			return fmt.Sprintf("queue %q", s.queue.Name)
		}
	}
	return ""
}

func (a *analysis) checkCopies(r *report, examples []example) {
	for _, e := range examples {
		if len(e.must) < 2 {
			continue
		}
		if names := a.copies(e.outcome); len(names) > 1 {
			r.add(Copied, "If one copy is meant, give each route a key or an exchange of its own.",
				"has each dead letter with key %q copied to %d queues: %s.", e.key, len(names), quoted(names))
			return
		}
	}
}

// copies names the queues that certainly get the dead letter, apart from those of a rebuild.
func (o *outcome) copies() []string {
	var names []string
	for _, q := range o.must {
		if !topology.IsScratch(q.Name) {
			names = append(names, q.Name)
		}
	}
	slices.Sort(names)
	return names
}
