package change

import (
	"context"
	"slices"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// MissedBy returns, for a plan, the queues that a policy on the broker should serve and does not.
// It asks for their totals, because a plain listing can name a policy that the queue has not heard of.
func (r *Runner) MissedBy(ctx context.Context, p topology.Policy, s topology.Snapshot) ([]string, error) {
	var mu sync.Mutex
	var missed []string
	served := slices.DeleteFunc(slices.Clone(s.Queues), func(q topology.Queue) bool { return p.Operator || !p.Targets(q) })
	err := Each(served, func(listed topology.Queue) error {
		q, err := r.client.View().QueueWithTotals(ctx, s.Vhost, listed.Name)
		if err == nil && q.Totals != nil && p.Missed(q.Queue, s.Policies, s.Version) {
			mu.Lock()
			defer mu.Unlock()
			missed = append(missed, q.Name)
		}
		return broker.IgnoreNotFound(err)
	})
	slices.Sort(missed)
	return missed, err
}
