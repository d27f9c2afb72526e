package routing

import (
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// router routes dead letters through a graph that does not change meanwhile.
type router struct {
	*graph
	alternates map[*exchange]*exchange
	sources    map[*queue]*source
	reaches    map[*exchange][]*exchange
}

func newRouter(g *graph) *router {
	return &router{graph: g, alternates: map[*exchange]*exchange{}, sources: map[*queue]*source{}, reaches: map[*exchange][]*exchange{}}
}

// outcome is where one dead letter goes, before the broker looks for cycles.
type outcome struct {
	// must holds the queues that it certainly reaches, and may those and the ones that it might.
	must, may []*queue
	// delivered is whether it reaches any queue. That can be certain where no one queue is.
	delivered truth
	// doubt says why an answer is "maybe".
	doubt string
	// steps are the ways that it may take.
	steps []step
}

// step leads on from an exchange: by a binding, or else to the alternate exchange.
type step struct {
	from, exchange *exchange
	queue          *queue
	link           *link
	taken          truth
}

// trip is the state of one dead letter's routing.
type trip struct {
	*router
	outcome
	letter letter
	start  *exchange
	stops  map[*exchange]*stop
}

type stop struct {
	steps     []step
	delivered truth
	certain   bool // The dead letter certainly comes by.
}

func (r *router) route(x *exchange, l letter) outcome {
	t := trip{router: r, letter: l, start: x, stops: map[*exchange]*stop{}}
	t.delivered = t.visit(x)
	t.confirm(x)
	t.may, t.must = distinct(t.may), distinct(t.must)
	switch {
	case len(t.must) > 0:
		t.delivered = yes
	case t.delivered == no && len(t.may) > 0:
		t.delivered = maybe
	}
	return t.outcome
}

// visit follows every step that may be taken, and answers whether the dead letter reaches a queue from x.
func (t *trip) visit(x *exchange) truth {
	if s := t.stops[x]; s != nil {
		return s.delivered // The broker visits each exchange once.
	}
	s := &stop{steps: t.stepsFrom(x)}
	t.stops[x] = s
	t.steps = append(t.steps, s.steps...)

	// Some step is taken if a binding certainly matches or there is an alternate exchange.
	best, worst, stepped := no, yes, false
	for _, next := range s.steps {
		onward := yes
		if next.queue != nil {
			t.may = append(t.may, next.queue)
		} else {
			onward = t.visit(next.exchange)
		}
		best, worst = max(best, min(next.taken, onward)), min(worst, onward)
		stepped = stepped || next.taken == yes || next.link == nil
	}
	switch {
	case stepped && worst == yes:
		best = yes
	case x.exists && (x.open || !x.builtIn()):
		best = max(best, maybe)
	}
	s.delivered = best
	return best
}

// confirm follows the steps that are certainly taken.
func (t *trip) confirm(x *exchange) {
	s := t.stops[x]
	if s.certain {
		return
	}
	s.certain = true
	for _, next := range s.steps {
		switch {
		case next.taken != yes:
		case next.queue != nil:
			t.must = append(t.must, next.queue)
		default:
			t.confirm(next.exchange)
		}
	}
}

func (t *trip) stepsFrom(x *exchange) []step {
	// The default exchange finds queues by name only for messages that are published to it.
	if !x.exists || x.Name == "" && x != t.start {
		return nil
	}
	var steps []step
	matched := no
	for _, l := range x.candidates(t.letter) {
		taken := yes
		if x.Type == topology.Headers {
			taken = matchHeaders(l.Arguments, t.letter)
		} else if !x.builtIn() {
			taken = maybe
		}
		if taken != no {
			steps = append(steps, step{x, l.exchange, l.queue, l, taken})
		}
		matched = max(matched, taken)
	}
	switch {
	case !x.builtIn():
		matched = maybe
		t.doubt = fmt.Sprintf("exchange %q is of type %q, whose routing belongs to a plugin", x.Name, x.Type)
	case x.open:
		matched = max(matched, maybe)
		t.doubt = fmt.Sprintf("exchange %q may get more bindings", x.Name)
	case slices.ContainsFunc(steps, func(s step) bool { return s.taken == maybe }):
		t.doubt = fmt.Sprintf("exchange %q routes by headers that differ from message to message", x.Name)
	}
	// An alternate exchange serves when no binding matches, even if those that do lead nowhere.
	if matched != yes {
		if alternate := t.alternate(x); alternate != nil {
			steps = append(steps, step{from: x, exchange: alternate, taken: yes - matched})
		}
	}
	return steps
}

func (x *exchange) builtIn() bool {
	return x.keys != nil || x.Type == topology.Fanout || x.Type == topology.Headers
}

func (x *exchange) candidates(l letter) []*link {
	if x.keys != nil {
		return x.keys.match(l.key)
	}
	return append(slices.Clip(x.scanned), x.byQueue[l.queue]...)
}

// alternate returns the exchange's alternate exchange, or nil. An argument beats a policy.
func (r *router) alternate(x *exchange) *exchange {
	found, ok := r.alternates[x]
	if ok || x.Name == "" {
		return found
	}
	value := x.Arguments[topology.ArgAlternateExchange]
	if !value.IsSet() {
		policy, _ := topology.ExchangePolicy(x.Name, r.policies)
		value = policy.Definition[topology.ArgAlternateExchange]
	}
	if name, ok := value.Text(); ok {
		found = r.exchange(name)
	} else if value == topology.Unknown {
		found = &exchange{exists: true}
	}
	r.alternates[x] = found
	return found
}

// reach returns x and each exchange that some message can pass to from there.
func (r *router) reach(x *exchange) []*exchange {
	if found, ok := r.reaches[x]; ok {
		return found
	}
	found, seen := []*exchange{x}, map[*exchange]bool{x: true, nil: true}
	add := func(next *exchange) {
		if !seen[next] {
			seen[next] = true
			found = append(found, next)
		}
	}
	for i := 0; i < len(found); i++ {
		add(r.alternate(found[i]))
		for _, l := range found[i].onward {
			add(l.exchange)
		}
	}
	r.reaches[x] = found
	return found
}

// samples returns an example of each kind of key in k, as the exchanges from x on tell keys apart.
func (r *router) samples(x *exchange, k keySet, limit int) ([]string, bool) {
	var roots []*trie
	if k.pattern {
		for _, reached := range r.reach(x) {
			roots = append(roots, reached.keys)
		}
	}
	return samples(k, roots, limit)
}

// distinct drops repeats in place, and keeps the order.
func distinct[T comparable](items []T) []T {
	if len(items) < 2 {
		return items
	}
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}
