package tfkit

import (
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// PlannedPolicies records the policy changes that have been planned so far in this walk.
type PlannedPolicies struct {
	mu      sync.Mutex
	byVhost map[string][]topology.PolicyChange
}

// Add records a change.
func (p *PlannedPolicies) Add(c topology.PolicyChange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byVhost == nil {
		p.byVhost = map[string][]topology.PolicyChange{}
	}
	p.byVhost[c.Policy.Vhost] = append(p.byVhost[c.Policy.Vhost], c)
}

// Over returns the broker's policies as the changes will leave them, apart from those to except.
func (p *PlannedPolicies) Over(vhost string, policies []topology.Policy, except topology.Policy) []topology.Policy {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.byVhost[vhost] {
		if !c.Policy.Is(except) {
			policies = c.On(policies)
		}
	}
	return policies
}

// QueuesOver returns the broker's queues as the resources planned so far will leave them.
func (p *Planned) QueuesOver(vhost string, queues []topology.Queue) []topology.Queue {
	p.mu.Lock()
	defer p.mu.Unlock()
	served := map[string]string{}
	all := slices.DeleteFunc(slices.Clone(queues), func(q topology.Queue) bool {
		served[q.Name] = q.Policy
		_, planned := p.queues[Key{vhost, q.Name}]
		return planned
	})
	for key, planned := range p.queues {
		if key.Vhost == vhost && key.Name != "" && planned != nil {
			q := *planned
			q.Policy = served[q.Name]
			all = append(all, q)
		}
	}
	slices.SortFunc(all, func(a, b topology.Queue) int { return strings.Compare(a.Name, b.Name) })
	return all
}
