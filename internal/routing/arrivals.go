package routing

import "slices"

// arrival is a set of routing keys with which messages reach a queue.
type arrival struct {
	keys keySet
	// loose keys stem from a binding that lets any key through, so publishers may never use them.
	loose bool
}

// expected returns the keys that the queue's bindings call for. A warning needs only one of them to go astray.
func (a *analysis) expected(s *source) []arrival {
	if s.rekeys {
		return []arrival{{keys: exactKey(s.key)}}
	}
	links := a.linksTo(s)
	if len(links) == 0 && !s.open {
		return []arrival{{keys: exactKey(s.Name)}}
	}
	arrivals := make([]arrival, 0, len(links)+1)
	if s.open {
		arrivals = append(arrivals, arrival{anyKey, true})
	}
	for _, l := range links {
		if !a.isRelay(l) {
			arrivals = append(arrivals, arrival{l.keySet(), l.keySet() == anyKey})
		}
	}
	return distinct(append(arrivals, a.relayed[s.queue]...))
}

// possible returns every key with which a message can reach the queue. An error needs all of them to go astray.
func (a *analysis) possible(s *source) []keySet {
	if s.rekeys || s.open {
		return []keySet{anyKey}
	}
	keys := []keySet{exactKey(s.Name)} // By the default exchange.
	for _, l := range a.linksTo(s) {
		keys = append(keys, l.keySet())
	}
	return distinct(keys)
}

func (a *analysis) linksTo(s *source) []*link {
	a.need(NeedBindingsTo, s.Name)
	links := slices.DeleteFunc(slices.Clone(s.links), func(l *link) bool { return l.gone })
	for _, l := range links {
		a.need(NeedExchange, l.Source)
	}
	return links
}

// isRelay reports whether the binding lets any key through from an exchange that is there to pass
// messages on. The keys to expect are then those of the dead letters upstream.
func (a *analysis) isRelay(l *link) bool {
	return l.keySet() == anyKey && (a.relays[l.from] || l.from.Internal)
}

// spread follows dead letters from queue to queue, and fills in relays, relayed and feeder.
func (a *analysis) spread(sources []*source) {
	type flow struct {
		*source
		arrival
	}
	sources = slices.DeleteFunc(slices.Clone(sources), func(s *source) bool { return s.target == nil })
	var targets []*exchange
	for _, s := range sources {
		targets = append(targets, s.target)
	}
	a.relays = a.downstream(targets...)

	var flows []flow
	for _, s := range sources {
		for _, in := range a.expected(s) {
			flows = append(flows, flow{s, in})
		}
	}
	type followed struct {
		*fate
		loose, atLeastOnce bool
	}
	done, known := map[followed]bool{}, map[flow]bool{}
	hasRelay := memoize(func(q *queue) bool { return slices.ContainsFunc(q.links, a.isRelay) })
	passOn := memoize(func(o *outcome) []*queue {
		return slices.DeleteFunc(slices.Clone(o.may), func(q *queue) bool { return a.source(q).target == nil || a.source(q).rekeys })
	})
	fed := map[*outcome]*source{}
	for i := 0; i < len(flows); i++ {
		from := flows[i]
		f := a.fate(from.source, from.keys)
		way := followed{f, from.loose, from.settings.AtLeastOnce()}
		if done[way] {
			continue
		}
		done[way] = true
		for _, t := range f.trials {
			if t.covers(from.likelyReasons()...) && from.betterFeeder(fed[t.outcome]) {
				fed[t.outcome] = from.source
				a.feed(from.source, t.may)
			}
			for _, q := range passOn(t.outcome) {
				if next := (flow{a.source(q), arrival{exactKey(t.key), from.loose}}); !known[next] && (t.key == q.Name || hasRelay(q)) {
					known[next], flows = true, append(flows, next)
					a.relayed[q] = append(a.relayed[q], next.arrival)
				}
			}
		}
	}
}

func (a *analysis) feed(from *source, queues []*queue) {
	for _, q := range queues {
		if from.betterFeeder(a.feeder[q]) {
			a.feeder[q] = from
		}
	}
}

// betterFeeder reports whether s has more to lose than other, which may be nil, when a queue refuses its dead letters.
func (s *source) betterFeeder(other *source) bool {
	return other == nil || other.settings.AtLeastOnce() && !s.settings.AtLeastOnce()
}

// example is a trial of a dead letter that a queue is expected to produce.
type example struct {
	*trial
	arrival
}

func (a *analysis) examples(s *source) []example {
	var found []example
	reasons := s.likelyReasons()
	for _, in := range a.expected(s) {
		f := a.fate(s, in.keys)
		for i := range f.trials {
			if f.trials[i].covers(reasons...) {
				found = append(found, example{&f.trials[i], in})
			}
		}
	}
	return found
}
