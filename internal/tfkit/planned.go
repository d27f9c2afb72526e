package tfkit

import (
	"maps"
	"sync"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Planned records what the resources planned so far in this walk will leave on the broker.
// Terraform plans a resource after those that it refers to.
type Planned struct {
	mu     sync.Mutex
	queues map[Key]*topology.Queue // nil for a queue that is to be destroyed
	routes map[Key]map[string]topology.Path
	models map[string]*routing.Model // By vhost.
	// inVain counts the waits for a sibling that did not come.
	inVain int
}

// Vhost returns the routing model of a vhost. A resource tells it, with Plan, of the exchanges,
// bindings, queues and policies that it is going to have.
func (p *Planned) Vhost(name string) *routing.Model {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.models == nil {
		p.models = map[string]*routing.Model{}
	}
	if p.models[name] == nil {
		p.models[name] = routing.NewModel()
	}
	return p.models[name]
}

// AwaitSiblings gives the resources that are being planned at the same time a moment to record
// themselves: wait is to wait for at most limit, and to report whether that helped.
// The moment shrinks once it has often been in vain, so that a plan with many faults is not slow too.
func (p *Planned) AwaitSiblings(wait func(limit time.Duration) (helped bool)) {
	p.mu.Lock()
	limit := 2 * time.Second
	if p.inVain >= 10 {
		limit = 100 * time.Millisecond
	}
	p.mu.Unlock()
	if !wait(limit) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inVain++
	}
}

// AddQueue records a queue's planned declaration.
func (p *Planned) AddQueue(q topology.Queue) {
	p.setQueue(Key{q.Vhost, q.Name}, &q)
	p.Vhost(q.Vhost).Plan(routing.Change{Queues: []topology.Queue{q}})
}

// RemoveQueue records that a queue is to be destroyed.
func (p *Planned) RemoveQueue(key Key) { p.setQueue(key, nil) }

func (p *Planned) setQueue(key Key, q *topology.Queue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queues == nil {
		p.queues = map[Key]*topology.Queue{}
	}
	p.queues[key] = q
}

// Queue returns what is planned for a queue, if anything is: nil if it is to be destroyed.
func (p *Planned) Queue(key Key) (q *topology.Queue, planned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q, planned = p.queues[key]
	return q, planned
}

// AddRoute records a route, and returns the paths of the other routes on its exchange, by queue.
func (p *Planned) AddRoute(queue Key, path topology.Path) map[string]topology.Path {
	p.mu.Lock()
	defer p.mu.Unlock()
	exchange := Key{queue.Vhost, path.Exchange}
	if p.routes == nil {
		p.routes = map[Key]map[string]topology.Path{}
	}
	if p.routes[exchange] == nil {
		p.routes[exchange] = map[string]topology.Path{}
	}
	others := maps.Clone(p.routes[exchange])
	delete(others, queue.Name)
	p.routes[exchange][queue.Name] = path
	return others
}
