package change

import (
	"context"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// KeepBindings notes the bindings, other than own, of a queue that is about to be deleted. If this
// Runner creates a queue of that name, it gets them.
func (r *Runner) KeepBindings(ctx context.Context, vhost, queue string, own []topology.Binding) error {
	bindings, err := r.client.BindingsToQueue(ctx, vhost, queue)
	r.kept.Store([2]string{vhost, queue}, topology.Without(bindings, own))
	return broker.IgnoreNotFound(err)
}

// restoreBindings passes over a binding whose exchange has gone meanwhile.
func (r *Runner) restoreBindings(ctx context.Context, q topology.Queue) error {
	stored, _ := r.kept.LoadAndDelete([2]string{q.Vhost, q.Name})
	bindings, _ := stored.([]topology.Binding)
	return Each(bindings, func(b topology.Binding) error { return broker.IgnoreNotFound(r.Bind(ctx, []topology.Binding{b})) })
}
