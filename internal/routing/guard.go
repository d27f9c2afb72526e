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
	after := newRouter(newGraph(rest), guardSamples)
	return affected(s, removed, func(x *exchange, l letter) bool {
		return after.route(after.exchange(x.Name), l).delivered != yes
	})
}

// affected returns the queues with a dead letter that may pass through a removed binding and is harmed.
func affected(snapshot topology.Snapshot, removed []topology.Binding, harmed func(*exchange, letter) bool) []string {
	r := newRouter(newGraph(snapshot), guardSamples)
	// A removal can send keys on to an alternate exchange that gets none today.
	for _, b := range removed {
		for x := range r.downstream(r.alternate(r.exchange(b.Source))) {
			if x.keys != nil && !slices.Contains(r.alsoApart, x.keys) {
				r.alsoApart = append(r.alsoApart, x.keys)
			}
		}
	}
	isRemoved := func(s step) bool { return s.link != nil && s.link.In(removed) }
	leadsThere := memoize(func(x *exchange) bool {
		downstream := r.downstream(x)
		return slices.ContainsFunc(removed, func(b topology.Binding) bool { return downstream[r.exchange(b.Source)] })
	})
	passing := memoize(func(f *fate) []trial {
		return slices.DeleteFunc(slices.Clone(f.trials), func(t trial) bool { return !slices.ContainsFunc(t.steps, isRemoved) })
	})

	var names []string
	for _, q := range snapshot.Queues {
		s := r.source(r.queue(q.Name))
		if s.target == nil || !leadsThere(s.target) {
			continue
		}
		f := r.fate(s, anyKey)
		hit := !f.complete
		for _, reason := range s.conceivableReasons() {
			hit = hit || slices.ContainsFunc(passing(f), func(t trial) bool {
				return t.covers(reason) && harmed(s.target, letter{key: t.key, queue: q.Name, reason: reason})
			})
		}
		if hit {
			names = append(names, q.Name)
		}
	}
	slices.Sort(names)
	return names
}

func memoize[K comparable, V any](compute func(K) V) func(K) V {
	known := map[K]V{}
	return func(key K) V {
		v, ok := known[key]
		if !ok {
			v = compute(key)
			known[key] = v
		}
		return v
	}
}
