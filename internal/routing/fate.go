package routing

import (
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// fate is what becomes of a queue's dead letters, for the messages that came with one set of keys.
type fate struct {
	trials []trial
	// complete is false if some kinds of key were not tried.
	complete bool
}

// trial is one example of a dead letter, and its outcome.
type trial struct {
	key string
	// reason is empty where it makes no difference.
	reason string
	*outcome
}

func (t trial) covers(reasons ...string) bool {
	return t.reason == "" && len(reasons) > 0 || slices.Contains(reasons, t.reason)
}

// question holds all that decides a fate, so that like queues share one.
type question struct {
	target *exchange
	keys   keySet
	// queue is set only where a headers exchange is on the way, and so might look at it.
	queue *queue
}

func (r *router) fate(s *source, keys keySet) *fate {
	if s.rekeys {
		keys = exactKey(s.key)
	}
	shared, own := question{s.target, keys, nil}, question{s.target, keys, s.queue}
	for _, q := range []question{shared, own} {
		if f := r.fates[q]; f != nil {
			return f
		}
	}
	// Keys need telling apart only by the exchanges that they reach, which trying them reveals.
	roots, seen := append([]*trie{s.target.keys}, r.alsoApart...), map[*exchange]bool{s.target: true}
	for {
		f, known := r.try(s, keys, roots), len(roots)
		asked := shared
		for _, t := range f.trials {
			if t.reason != "" {
				asked = own
			}
			for _, x := range t.visited {
				if keys.pattern && x.keys != nil && !seen[x] {
					roots, seen[x] = append(roots, x.keys), true
				}
			}
		}
		if len(roots) == known || !f.complete {
			r.fates[asked] = f
			return f
		}
	}
}

func (r *router) try(s *source, keys keySet, roots []*trie) *fate {
	examples, complete := samples(keys, roots, r.limit)
	// The default exchange routes to every queue, and a partial graph knows only some.
	f := &fate{complete: complete && (!r.partial || !keys.pattern || s.target.Name != "")}
	for _, key := range examples {
		l := letter{key: key, queue: s.Name}
		if o := r.route(s.target, l); !slices.ContainsFunc(o.visited, (*exchange).readsHeaders) {
			f.trials = append(f.trials, trial{key: key, outcome: o})
			continue
		}
		for _, l.reason = range s.conceivableReasons() {
			f.trials = append(f.trials, trial{key, l.reason, r.route(s.target, l)})
		}
	}
	return f
}

func (x *exchange) readsHeaders() bool { return x.Type == topology.Headers }
