package routing

import (
	"slices"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// NeedKind is a kind of look-up on the broker.
type NeedKind int

// The look-ups.
const (
	NeedPolicies     NeedKind = iota // The version and all policies. It has no name.
	NeedQueue                        // A queue's declaration.
	NeedExchange                     // An exchange's declaration.
	NeedBindingsFrom                 // The bindings that start at an exchange.
	NeedBindingsTo                   // The bindings that lead to a queue.
)

// Need is something that a Model must learn from the broker before it can answer.
type Need struct {
	Kind NeedKind
	Name string
}

// Change is what a resource is going to have in a vhost.
type Change struct {
	// Queues and Policies replace those of their names.
	Queues   []topology.Queue
	Policies []topology.Policy
	// Exchanges are made if they are missing, with no bindings but those of some Change.
	Exchanges []topology.Exchange
	// OpenExchanges replace those of their names. One that is not on the broker yet may get
	// bindings from resources that are planned later, so nothing is said against it.
	OpenExchanges []topology.Exchange
	// OpenQueues names queues that may get bindings which no Change tells of.
	OpenQueues []string
	Bindings   []topology.Binding
	// Unbound holds bindings to queues that are going to be removed.
	Unbound []topology.Binding
}

// Model is a vhost as a plan will leave it. It learns from the broker only what questions need,
// and a question costs the same however much else it holds. It is safe for concurrent use.
type Model struct {
	mu      sync.Mutex
	graph   *graph
	learnt  map[Need]bool
	planned map[Need]bool
	// onBroker holds the exchanges that are known to exist already.
	onBroker map[string]bool
	unbound  map[string][]topology.Binding // By queue.
}

// NewModel returns a model that knows nothing yet.
func NewModel() *Model {
	g := newGraph(topology.Snapshot{})
	g.partial = true
	return &Model{graph: g, learnt: map[Need]bool{}, planned: map[Need]bool{}, onBroker: map[string]bool{}, unbound: map[string][]topology.Binding{}}
}

// Plan lays a change over what the broker has.
func (m *Model) Plan(c Change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	g := m.graph
	for _, q := range c.Queues {
		g.setQueue(q)
		m.learnt[Need{NeedQueue, q.Name}] = true
	}
	for _, name := range c.OpenQueues {
		g.queue(name).open = true
	}
	for _, p := range c.Policies {
		g.policies.put(p)
	}
	for _, x := range c.Exchanges {
		if !g.exchange(x.Name).exists {
			g.setExchange(x)
		}
	}
	for _, x := range c.OpenExchanges {
		g.setExchange(x)
		g.exchange(x.Name).open, m.planned[Need{NeedExchange, x.Name}] = !m.onBroker[x.Name], true
	}
	for _, b := range c.Unbound {
		m.unbound[b.Destination] = append(m.unbound[b.Destination], b)
		for _, l := range g.queue(b.Destination).links {
			l.gone = l.gone || l.Same(b)
		}
	}
	for _, b := range c.Bindings {
		g.bind(b)
	}
}

// Learn takes the broker's answer to a Need. The snapshot is empty if the object does not exist.
func (m *Model) Learn(n Need, found topology.Snapshot) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.learnt[n] {
		return
	}
	m.learnt[n] = true
	g := m.graph
	if n.Kind == NeedPolicies {
		g.version = found.Version
	}
	for _, p := range found.Policies {
		if _, planned := g.policies.position[policyName{p.Name, p.Operator}]; !planned {
			g.policies.put(p)
		}
	}
	for _, q := range found.Queues {
		g.setQueue(q)
	}
	for _, x := range found.Exchanges {
		m.onBroker[x.Name], g.exchange(x.Name).open = true, false
		if !m.planned[n] {
			g.setExchange(x)
		}
	}
	for _, b := range found.Bindings {
		if !b.In(m.unbound[b.Destination]) {
			g.bind(b)
		}
	}
}

// Broken returns the Broken findings of a queue's dead-letter path. If it returns needs instead,
// answer each with Learn and ask again.
func (m *Model) Broken(queue string) ([]Finding, []Need) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.learnt[Need{Kind: NeedPolicies}] {
		return nil, []Need{{Kind: NeedPolicies}}
	}
	a, r := newAnalysis(m.graph), report{queue: queue}
	a.checkPath(&r, a.source(a.queue(queue)))
	if needs := distinct(slices.DeleteFunc(a.needs, func(n Need) bool { return m.learnt[n] })); len(needs) > 0 {
		return nil, needs
	}
	return slices.DeleteFunc(r.findings, func(f Finding) bool { return !f.Broken }), nil
}
