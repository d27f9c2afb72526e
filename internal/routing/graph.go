// Package routing works out where dead letters go, and what is wrong with the way. It does no I/O.
//
// It answers in three values: a dead letter certainly reaches a queue, certainly does not, or may,
// where that rests on a plugin's exchange type or on headers that publishers set.
package routing

import (
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// graph indexes a vhost for routing.
type graph struct {
	version   topology.Version
	policies  policyIndex
	exchanges map[string]*exchange
	queues    map[string]*queue
	nodes     int // How many trie nodes there are.
	// partial graphs hold only what has been asked for.
	partial bool
}

type exchange struct {
	topology.Exchange
	exists bool
	// open exchanges may have bindings that are not known.
	open bool

	links  []*link // Every binding that starts here.
	onward []*link // Those that lead to exchanges.
	// A direct or topic exchange finds its bindings in keys. The others try those in scanned, and a
	// headers exchange also those that byQueue holds for the queue where the message died.
	keys    *trie
	scanned []*link
	byQueue map[string][]*link
	// readsQueue is set if some binding looks at the queue where the message died.
	readsQueue bool
}

type queue struct {
	topology.Queue
	exists bool
	// open queues may have bindings that are not known.
	open  bool
	links []*link // The bindings that lead here.
}

// link is a binding with its ends looked up. It leads to either a queue or an exchange.
type link struct {
	topology.Binding
	from, exchange *exchange
	queue          *queue
	gone           bool
}

// transient reports whether the binding's destination is lost when the broker restarts.
func (l *link) transient() bool {
	if l.queue != nil {
		return l.queue.exists && (!l.queue.Durable || l.queue.Exclusive)
	}
	return l.exchange.exists && !l.exchange.Durable
}

func newGraph(s topology.Snapshot) *graph {
	g := &graph{
		version:   s.Version,
		exchanges: make(map[string]*exchange, len(s.Exchanges)), queues: make(map[string]*queue, len(s.Queues)),
	}
	g.setExchange(topology.Exchange{Type: topology.Direct, Durable: true})
	for _, x := range s.Exchanges {
		if x.Name != "" {
			g.setExchange(x)
		}
	}
	for _, p := range s.Policies {
		g.policies.put(p)
	}
	for _, q := range s.Queues {
		g.setQueue(q)
	}
	for _, b := range s.Bindings {
		g.bind(b)
	}
	return g
}

// exchange returns the node for a name, whether or not such an exchange exists.
func (g *graph) exchange(name string) *exchange {
	if g.exchanges[name] == nil {
		g.exchanges[name] = &exchange{Name: name}
	}
	return g.exchanges[name]
}

// queue returns the node for a name, whether or not such a queue exists.
func (g *graph) queue(name string) *queue {
	if g.queues[name] == nil {
		g.queues[name] = &queue{Name: name}
	}
	return g.queues[name]
}

func (g *graph) setExchange(declared topology.Exchange) {
	x := g.exchange(declared.Name)
	retyped := x.Type != declared.Type
	x.Exchange, x.exists = declared, true
	if !retyped {
		return
	}
	x.keys, x.scanned, x.byQueue = nil, nil, nil
	if x.Type == topology.Direct || x.Type == topology.Topic {
		g.nodes++
		x.keys = &trie{id: g.nodes}
	}
	for _, l := range x.links {
		g.index(l)
	}
}

func (g *graph) setQueue(declared topology.Queue) {
	q := g.queue(declared.Name)
	if !q.exists {
		g.index(&link{Destination: q.Name, RoutingKey: q.Name, from: g.exchange(""), queue: q})
	}
	q.Queue, q.exists = declared, true
}

func (g *graph) bind(b topology.Binding) {
	l := &link{Binding: b, from: g.exchange(b.Source)}
	l.from.links = append(l.from.links, l)
	if b.ToExchange {
		l.exchange = g.exchange(b.Destination)
		l.from.onward = append(l.from.onward, l)
	} else {
		l.queue = g.queue(b.Destination)
		l.queue.links = append(l.queue.links, l)
	}
	g.index(l)
}

func (g *graph) index(l *link) {
	x := l.from
	x.readsQueue = x.readsQueue || l.Arguments[headerLastDeathQueue].IsSet()
	switch name, ok := onlyQueue(l.Arguments); {
	case x.keys != nil:
		end := x.keys.node(l.keySet(), &g.nodes)
		end.links = append(end.links, l)
	case ok && x.Type == topology.Headers:
		if x.byQueue == nil {
			x.byQueue = map[string][]*link{}
		}
		x.byQueue[name] = append(x.byQueue[name], l)
	default:
		x.scanned = append(x.scanned, l)
	}
}

// keySet returns the routing keys with which a message can pass.
func (l *link) keySet() keySet {
	switch l.from.Type {
	case topology.Direct:
		return exactKey(l.RoutingKey)
	case topology.Topic:
		return topicKeys(l.RoutingKey)
	default:
		return anyKey
	}
}
