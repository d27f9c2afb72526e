package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Needed returns the bindings without which some queue's dead letters would be dropped.
func (r *Runner) Needed(ctx context.Context, bindings []topology.Binding) ([]topology.Binding, error) {
	var needed []topology.Binding
	for _, b := range bindings {
		s, err := r.upstream(ctx, b.Vhost, b.Source)
		if err != nil {
			return nil, err
		}
		// The others may go too, so none of them counts as cover.
		s.Bindings = slices.DeleteFunc(s.Bindings, func(other topology.Binding) bool { return other.In(bindings) && !other.Same(b) })
		if len(routing.Stranded(s.Snapshot, []topology.Binding{b})) > 0 {
			needed = append(needed, b)
		}
	}
	return needed, nil
}

// Retire removes those of a route's old bindings that no queue needs, and returns the rest.
func (r *Runner) Retire(ctx context.Context, old []topology.Binding) ([]topology.Binding, error) {
	needed, err := r.Needed(ctx, old)
	if err != nil {
		return old, err
	}
	spare := topology.Without(old, needed)
	for i, b := range spare {
		if err := r.client.Unbind(ctx, b); err != nil {
			return old, err
		}
		s, err := r.upstream(ctx, b.Vhost, b.Source)
		if err == nil {
			err = r.leaveExchange(ctx, s, b.Source, spare[:i+1])
		}
		if err != nil {
			return old, err
		}
	}
	return needed, nil
}

// RouteUsers returns the queues that dead-letter through the bindings.
func (r *Runner) RouteUsers(ctx context.Context, bindings []topology.Binding) ([]string, error) {
	users, _, err := r.routeUsers(ctx, bindings)
	return users, err
}

func (r *Runner) routeUsers(ctx context.Context, bindings []topology.Binding) (users []string, exchanges map[string]upstream, err error) {
	exchanges = map[string]upstream{}
	for _, b := range bindings {
		if _, seen := exchanges[b.Source]; seen {
			continue
		}
		s, err := r.upstream(ctx, b.Vhost, b.Source)
		if err != nil {
			return nil, nil, err
		}
		exchanges[b.Source] = s
		if !s.fed {
			continue
		}
		// With create_before_destroy, the successor has taken the dead letters over.
		if _, succeeded := r.newRoutes.Load([2]string{b.Vhost, b.Source}); succeeded {
			users = append(users, routing.Stranded(s.Snapshot, bindings)...)
		} else {
			users = append(users, routing.Dependents(s.Snapshot, bindings)...)
		}
	}
	slices.Sort(users)
	own := func(name string) bool { return name == bindings[0].Destination }
	return slices.DeleteFunc(slices.Compact(users), own), exchanges, nil
}

// RouteInUse is the refusal to remove a queue that other queues dead-letter into.
func RouteInUse(queue string, users []string) *Refusal {
	return &Refusal{
		fmt.Sprintf("Queues still dead-letter into %q", queue),
		fmt.Sprintf("The dead letters of %s would be dropped. Point them elsewhere and apply that with the route still in the configuration, "+
			"since Terraform destroys a resource before it updates those that referred to it. Or apply force_destroy = true first. "+
			"To rename a route's queue, use create_before_destroy.", Names(users)),
	}
}

// RemoveRoute deletes a route's queue under the guard, unless queues still dead-letter through
// the bindings. Then it deletes each exchange that routes made and that nothing uses any more.
func (r *Runner) RemoveRoute(ctx context.Context, q Removal, bindings []topology.Binding) error {
	var exchanges map[string]upstream
	unused := func() (err error) {
		var users []string
		if users, exchanges, err = r.routeUsers(ctx, bindings); len(users) > 0 && !q.Force {
			return RouteInUse(q.Name, users)
		}
		return err
	}
	if q.Force { // The guard does not run, but the exchanges must still be looked at.
		if err := unused(); err != nil {
			return broker.IgnoreNotFound(err)
		}
	}
	if err := r.removeQueue(ctx, q, unused); err != nil {
		return err
	}
	for name, s := range exchanges {
		if err := r.leaveExchange(ctx, s, name, bindings); err != nil {
			return err
		}
	}
	return nil
}

// leaveExchange deletes an exchange that routes made, unless a binding starts or ends at it.
func (r *Runner) leaveExchange(ctx context.Context, s upstream, name string, removed []topology.Binding) error {
	x, exists := exchangeNamed(s, name)
	if !exists || !madeByRoute(x) || slices.ContainsFunc(s.Bindings, func(b topology.Binding) bool { return b.ToExchange && b.Destination == name }) {
		return nil
	}
	defer r.Lock("exchange", x.Vhost, name)()
	return r.removeUnusedRouteExchange(ctx, x.Vhost, name, removed)
}

// removeUnusedRouteExchange tries again while the node that answers has yet to hear of the removed bindings.
func (r *Runner) removeUnusedRouteExchange(ctx context.Context, vhost, name string, removed []topology.Binding) error {
	err := repeat(ctx, broker.ClusterLag, broker.ErrInUse, func() error {
		err := r.client.DeleteUnusedExchange(ctx, vhost, name)
		if !errors.Is(err, broker.ErrInUse) {
			return err
		}
		if left, err := r.client.BindingsFrom(ctx, vhost, name); err != nil || len(topology.Without(left, removed)) > 0 {
			return broker.IgnoreNotFound(err)
		}
		return err
	})
	if errors.Is(err, broker.ErrInUse) || errors.Is(err, broker.ErrDenied) {
		return nil
	}
	return err
}

// Abandoned returns those of the bindings whose exchange a route made and nothing is bound to any
// more. A removal that was cut short leaves such exchanges.
func (r *Runner) Abandoned(ctx context.Context, bindings []topology.Binding) ([]topology.Binding, error) {
	var abandoned []topology.Binding
	for _, b := range bindings {
		var x topology.Exchange
		var from, to []topology.Binding
		err := Together(
			func() (err error) { x, err = r.client.Exchange(ctx, b.Vhost, b.Source); return err },
			func() (err error) { from, err = r.client.BindingsFrom(ctx, b.Vhost, b.Source); return err },
			func() (err error) { to, err = r.client.BindingsToExchange(ctx, b.Vhost, b.Source); return err },
		)
		if broker.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if err == nil && madeByRoute(x) && len(from)+len(to) == 0 {
			abandoned = append(abandoned, b)
		}
	}
	return abandoned, nil
}
