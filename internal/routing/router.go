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
	fates      map[question]*fate
	wide       map[ask]*outcome
	// limit bounds the kinds of key that are tried for one pattern.
	limit int
	// alsoApart holds the keys of exchanges that no dead letter need reach, but whose kinds of key are told apart.
	alsoApart []*trie
	// needs lists what the router looked at in a partial graph.
	needs []Need
}

func newRouter(g *graph, limit int) *router {
	return &router{
		graph: g, limit: limit,
		alternates: map[*exchange]*exchange{}, sources: map[*queue]*source{}, fates: map[question]*fate{}, wide: map[ask]*outcome{},
	}
}

func (r *router) need(kind NeedKind, name string) {
	if r.partial && name != "" {
		r.needs = append(r.needs, Need{kind, name})
	}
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
	// visited holds the exchanges that it may pass, missing ones too.
	visited []*exchange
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
	// restarted leaves out what does not survive a restart of the broker.
	restarted bool
}

type stop struct {
	steps     []step
	delivered truth
	unsure    bool // The exchange may route in ways that steps does not show.
	certain   bool // The dead letter certainly comes by.
}

// ask is a dead letter at an exchange, from any queue, and perhaps with any key.
type ask struct {
	exchange *exchange
	letter
	anyKey bool
}

func newAsk(x *exchange, l letter, anyKey bool) ask {
	if anyKey {
		l.key = ""
	}
	l.queue = ""
	return ask{x, l, anyKey}
}

// wideSteps is the number of steps from which an outcome is worth keeping for like dead letters.
const wideSteps = 16

// route returns an outcome that callers may share, and so must not change.
func (r *router) route(x *exchange, l letter) *outcome {
	for _, anyKey := range []bool{true, false} {
		if o := r.wide[newAsk(x, l, anyKey)]; o != nil {
			return o
		}
	}
	o := (&trip{router: r, letter: l}).from(x)
	if len(o.steps) >= wideSteps && !slices.ContainsFunc(o.visited, func(x *exchange) bool { return x.readsQueue }) {
		r.wide[newAsk(x, l, !slices.ContainsFunc(o.visited, func(x *exchange) bool { return x.keys != nil }))] = &o
	}
	return &o
}

func (r *router) routeAfterRestart(x *exchange, l letter) outcome {
	return (&trip{router: r, letter: l, restarted: true}).from(x)
}

func (t *trip) from(x *exchange) outcome {
	t.start, t.stops = x, map[*exchange]*stop{}
	if x.Name == "" {
		t.need(NeedQueue, t.letter.key)
	}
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
	s := &stop{}
	s.steps = t.stepsFrom(x, s)
	t.stops[x] = s
	t.steps, t.visited = append(t.steps, s.steps...), append(t.visited, x)
	t.need(NeedExchange, x.Name)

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
	case s.unsure:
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

func (t *trip) stepsFrom(x *exchange, s *stop) []step {
	// The default exchange finds queues by name only for messages that are published to it.
	if !x.exists || x.Name == "" && x != t.start || t.restarted && !x.Durable {
		return nil
	}
	t.need(NeedBindingsFrom, x.Name)
	var steps []step
	matched := no
	for _, l := range x.candidates(t.letter) {
		if l.gone || t.restarted && l.transient() {
			continue
		}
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
		matched, s.unsure = maybe, true
		t.doubt = fmt.Sprintf("exchange %q is of type %q, whose routing belongs to a plugin", x.Name, x.Type)
	case x.open || t.letter.queue == "" && len(x.byQueue) > 0:
		s.unsure = true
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
		policy, _ := topology.ExchangePolicy(x.Name, r.policies.candidates(x.Name))
		value = policy.Definition[topology.ArgAlternateExchange]
	}
	if name, ok := value.Text(); ok {
		found = r.exchange(name)
	} else if value == topology.Unknown {
		found = &exchange{Name: x.Name, exists: true} // Of no known type, so anything may happen.
	}
	r.alternates[x] = found
	return found
}

// downstream returns the exchanges that some message can pass to from the given ones, and those.
func (r *router) downstream(from ...*exchange) map[*exchange]bool {
	found := map[*exchange]bool{}
	var add func(*exchange)
	add = func(x *exchange) {
		if x == nil || found[x] {
			return
		}
		found[x] = true
		add(r.alternate(x))
		for _, l := range x.onward {
			add(l.exchange)
		}
	}
	for _, x := range from {
		add(x)
	}
	return found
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
