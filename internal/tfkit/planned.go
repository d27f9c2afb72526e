package tfkit

import (
	"maps"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Planned records what the resources planned so far in this walk will leave on the broker.
// Terraform plans a resource after those that it refers to.
type Planned struct {
	mu     sync.Mutex
	queues map[Key]*topology.Queue // nil for a queue that is to be destroyed
	routes map[Key]map[string]topology.Path
}

// AddQueue records a queue's planned declaration.
func (p *Planned) AddQueue(q topology.Queue) { p.setQueue(Key{q.Vhost, q.Name}, &q) }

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
