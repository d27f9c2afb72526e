package routing

import (
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// guardSamples bounds the kinds of key that a guard tries. Beyond it, the guard assumes the worst.
const guardSamples = 100_000

// Dependents returns, in order, the queues whose dead letters can pass through one of the removed
// bindings. It errs toward naming a queue: one with no dead-letter key may dead-letter any key, and
// plugin exchanges and publishers' headers may match.
//
// The snapshot needs every queue, policy and exchange, but only the bindings that start at the
// removed bindings' exchanges and the exchange-to-exchange bindings upstream of those.
func Dependents(s topology.Snapshot, removed []topology.Binding) []string {
	return affected(s, removed, func(*exchange, letter) bool { return true })
}

// Stranded returns those Dependents for which a dead letter that passes through a removed binding
// is not certain to reach a queue without them.
func Stranded(s topology.Snapshot, removed []topology.Binding) []string {
	rest := s
	rest.Bindings = topology.Without(s.Bindings, removed)
	after := newRouter(newGraph(rest))
	return affected(s, removed, func(x *exchange, l letter) bool {
		return after.route(after.exchange(x.Name), l).delivered != yes
	})
}

// affected returns the queues with a dead letter that may pass through a removed binding and is harmed.
func affected(snapshot topology.Snapshot, removed []topology.Binding, harmed func(*exchange, letter) bool) []string {
	r := newRouter(newGraph(snapshot))
	isRemoved := func(s step) bool { return s.link != nil && s.link.In(removed) }
	losesBinding := func(x *exchange) bool {
		return slices.ContainsFunc(removed, func(b topology.Binding) bool { return b.Source == x.Name })
	}
	hit := func(s *source, k keySet) bool {
		keys, complete := r.samples(s.target, k, guardSamples)
		for _, key := range keys {
			for _, reason := range s.conceivableReasons() {
				l := letter{key: key, queue: s.Name, reason: reason}
				if slices.ContainsFunc(r.route(s.target, l).steps, isRemoved) && harmed(s.target, l) {
					return true
				}
			}
		}
		return !complete
	}

	var names []string
	answers := map[question]bool{}
	for _, q := range snapshot.Queues {
		s := r.source(r.queue(q.Name))
		if s.target == nil || !slices.ContainsFunc(r.reach(s.target), losesBinding) {
			continue
		}
		k := anyKey
		if s.rekeys {
			k = exactKey(s.key)
		}
		asked := r.question(s, k)
		if _, ok := answers[asked]; !ok {
			answers[asked] = hit(s, k)
		}
		if answers[asked] {
			names = append(names, q.Name)
		}
	}
	slices.Sort(names)
	return names
}

// question holds all that decides where a queue's dead letters go, so that like queues share an answer.
type question struct {
	target *exchange
	keys   keySet
	// queue is set only where a headers exchange on the way might look at it.
	queue *queue
}

func (r *router) question(s *source, k keySet) question {
	if r.readsHeaders(s.target) {
		return question{s.target, k, s.queue}
	}
	return question{target: s.target, keys: k}
}

func (r *router) readsHeaders(x *exchange) bool {
	return slices.ContainsFunc(r.reach(x), func(x *exchange) bool { return x.Type == topology.Headers })
}
