package routing

import (
	"slices"
	"strconv"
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
	// OpenQueues and OpenSources name queues and exchanges that may get bindings which no Change tells of.
	OpenQueues, OpenSources []string
	Bindings                []topology.Binding
	// Unbound holds the bindings to queues, and Dropped the policies, that are going to be removed.
	Unbound []topology.Binding
	Dropped []topology.Policy
}

// Model is a vhost as a plan will leave it. It learns from the broker only what questions need,
// and a question costs the same however much else it holds. It is safe for concurrent use.
type Model struct {
	mu     sync.Mutex
	graph  *graph
	learnt map[Need]bool
	// These hold exchanges: OpenExchanges, OpenSources, and those that are known to exist already.
	replaced, openSources, onBroker map[string]bool
	unbound                         map[string][]topology.Binding // By queue.
}

// NewModel returns a model that knows nothing yet.
func NewModel() *Model {
	g := newGraph(topology.Snapshot{})
	g.partial = true
	return &Model{
		graph: g, learnt: map[Need]bool{}, unbound: map[string][]topology.Binding{},
		replaced: map[string]bool{}, openSources: map[string]bool{}, onBroker: map[string]bool{},
	}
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
	for _, p := range c.Dropped {
		g.policies.put(topology.Policy{Name: p.Name, Operator: p.Operator}) // It applies to nothing.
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
		m.mark(m.replaced, x.Name)
	}
	for _, name := range c.OpenSources {
		m.mark(m.openSources, name)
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

func (m *Model) mark(set map[string]bool, exchange string) {
	set[exchange] = true
	m.graph.exchange(exchange).open = m.openSources[exchange] || m.replaced[exchange] && !m.onBroker[exchange]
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
		m.mark(m.onBroker, x.Name)
		if !m.replaced[x.Name] {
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
func (m *Model) Broken(name string) ([]Finding, []Need) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.broken(report{queue: name}, m.graph.queue(name))
}

// BrokenPolicy is Broken for any queue that has the policy's settings, whatever its name and bindings.
func (m *Model) BrokenPolicy(p topology.Policy) ([]Finding, []Need) {
	m.mu.Lock()
	defer m.mu.Unlock()
	q := &queue{Arguments: p.Settings().Arguments(), exists: true, open: true}
	return m.broken(report{subject: "A queue under policy " + strconv.Quote(p.Name)}, q)
}

func (m *Model) broken(r report, q *queue) ([]Finding, []Need) {
	a := newAnalysis(m.graph)
	unlearnt := func() []Need {
		return distinct(slices.DeleteFunc(slices.Clone(a.needs), func(n Need) bool { return m.learnt[n] }))
	}
	a.needs = []Need{{Kind: NeedPolicies}}
	s := a.source(q)
	if s.target != nil {
		// Until the keys are known any key seems possible, and following those would ask for far more.
		a.need(NeedExchange, s.target.Name)
		a.expected(s)
	}
	if len(unlearnt()) == 0 {
		a.checkPath(&r, s)
	}
	if needs := unlearnt(); len(needs) > 0 {
		return nil, needs
	}
	return slices.DeleteFunc(r.findings, func(f Finding) bool { return !f.Broken }), nil
}
