package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Route is a dead-letter queue and the path into it.
type Route struct {
	Queue topology.Queue
	Path  topology.Path
}

// Bindings returns the bindings of the route's path.
func (rt Route) Bindings() []topology.Binding { return rt.Path.Bindings(rt.Queue.Vhost, rt.Queue.Name) }

// CreateRoute makes the queue, the exchange unless it exists, and their bindings; or nothing.
func (r *Runner) CreateRoute(ctx context.Context, rt Route) error {
	q := rt.Queue
	defer r.Lock("queue", q.Vhost, q.Name)()
	defer r.Lock("exchange", q.Vhost, rt.Path.Exchange)()
	var exists bool
	if err := Together(
		func() error { return r.RequireNoQueue(ctx, q.Vhost, q.Name) },
		func() (err error) { exists, err = r.checkPath(ctx, rt); return err },
	); err != nil {
		return err
	}
	err := r.declareThen(ctx, q, func() error { return r.openPath(ctx, rt, exists) })
	if err != nil && !exists && !errors.Is(err, ErrLeftBehind) {
		return Undo(ctx, err, func(ctx context.Context) error {
			return r.removeUnusedRouteExchange(ctx, q.Vhost, rt.Path.Exchange, rt.Bindings())
		})
	}
	if err == nil {
		r.newRoutes.Store([2]string{q.Vhost, rt.Path.Exchange}, true)
	}
	return err
}

// checkPath refuses an exchange that would not route as the path says.
func (r *Runner) checkPath(ctx context.Context, rt Route) (exists bool, err error) {
	x, err := r.client.Exchange(ctx, rt.Queue.Vhost, rt.Path.Exchange)
	if err != nil {
		return false, broker.IgnoreNotFound(err)
	}
	if x.Type != rt.Path.Type {
		return true, OtherExchangeType(x, rt.Path.Type)
	}
	if x.Type != topology.Fanout {
		return true, nil
	}
	others, err := r.client.BindingsFrom(ctx, x.Vhost, x.Name)
	key, _ := rt.Path.RoutingKey.Text()
	for _, other := range others {
		// On someone else's exchange, a binding without a key is a tap rather than a route.
		isRoute := madeByRoute(x) || key != "" && other.RoutingKey != ""
		if isRoute && !other.ToExchange && other.Destination != rt.Queue.Name && !topology.IsScratch(other.Destination) && other.RoutingKey != key {
			return true, SharedFanout(x.Name, rt.Queue.Name, other.Destination)
		}
	}
	return true, err
}

// OtherExchangeType is the refusal of a route whose exchange exists with another type.
func OtherExchangeType(x topology.Exchange, want topology.ExchangeType) *Refusal {
	return &Refusal{
		fmt.Sprintf("Exchange %q is a %s exchange, not %s", x.Name, x.Type, want),
		fmt.Sprintf("Set exchange_type = %q to use it as it is, or pick a new name for the exchange.", x.Type),
	}
}

// SharedFanout is the refusal of two routes with different keys on one fanout exchange.
func SharedFanout(exchange, queue, other string) *Refusal {
	return &Refusal{
		fmt.Sprintf("Two routes with different keys share fanout exchange %q", exchange),
		fmt.Sprintf("A fanout exchange ignores keys, so each dead letter would be copied into both %q and %q. Use a direct exchange, or one exchange for each route.", queue, other),
	}
}

func madeByRoute(x topology.Exchange) bool { return x.Arguments[topology.ArgRouteExchange].IsSet() }

func (r *Runner) openPath(ctx context.Context, rt Route, exchangeExists bool) error {
	if !exchangeExists {
		if err := r.client.DeclareExchange(ctx, rt.Path.NewExchange(rt.Queue.Vhost)); err != nil {
			return err
		}
	}
	return r.Bind(ctx, rt.Bindings())
}

// CheckPathChange refuses a move from one path to another that would leave a gap. It changes nothing.
func (r *Runner) CheckPathChange(ctx context.Context, from topology.Path, to Route) error {
	_, err := r.checkPathChange(ctx, from, to)
	return err
}

// checkPathChange reports whether the exchange must be made again with another type.
func (r *Runner) checkPathChange(ctx context.Context, from topology.Path, to Route) (retype bool, err error) {
	vhost, name := to.Queue.Vhost, to.Path.Exchange
	if from.Exchange != name || from.Type == to.Path.Type {
		return false, nil
	}
	s, err := r.upstream(ctx, vhost, name)
	if err != nil {
		return false, err
	}
	x, exists := exchangeNamed(s, name)
	if !exists || x.Type == to.Path.Type {
		return false, nil
	}
	outgoing, err := r.client.BindingsFrom(ctx, vhost, name)
	if err != nil {
		return false, err
	}
	shared := slices.ContainsFunc(outgoing, func(b topology.Binding) bool { return b.ToExchange || b.Destination != to.Queue.Name })
	if !madeByRoute(x) || shared || s.fed {
		return false, &Refusal{
			fmt.Sprintf("Exchange %q cannot change from %s to %s", name, x.Type, to.Path.Type),
			fmt.Sprintf("It is in use, and dead letters would be dropped between deleting it and declaring it again. "+
				"Pick a new name for the exchange: the old one keeps working until no queue uses it. Or set exchange_type = %q.", x.Type),
		}
	}
	return true, nil
}

// OpenPath makes the route's new path and leaves the old one alone.
func (r *Runner) OpenPath(ctx context.Context, from topology.Path, to Route) error {
	defer r.Lock("exchange", to.Queue.Vhost, to.Path.Exchange)()
	retype, err := r.checkPathChange(ctx, from, to)
	if retype {
		err = r.client.DeleteExchange(ctx, to.Queue.Vhost, to.Path.Exchange)
	}
	if err != nil {
		return err
	}
	exists, err := r.checkPath(ctx, to)
	if err != nil {
		return err
	}
	return r.openPath(ctx, to, exists)
}
