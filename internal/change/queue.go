package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// siblingTime is how long an exchange is awaited, since a resource that this one names without
// depending on it may be making it just now.
const siblingTime = 5 * time.Second

// RequireExchange refuses to go on without the exchange. consequence says what would happen otherwise.
func (r *Runner) RequireExchange(ctx context.Context, vhost, name, consequence string) error {
	// A route that this run has just made has seen the exchange, and holds it with its binding.
	if _, routed := r.newRoutes.Load([2]string{vhost, name}); routed || topology.IsBuiltInExchange(name) {
		return nil
	}
	_, err := broker.Await(ctx, siblingTime, func() (topology.Exchange, error) { return r.client.Exchange(ctx, vhost, name) })
	if !errors.Is(err, broker.ErrNotFound) {
		return err
	}
	if _, err := r.client.DefaultQueueType(ctx, vhost); err != nil {
		return err
	}
	return &Refusal{
		fmt.Sprintf("Exchange %q does not exist in vhost %q", name, vhost),
		consequence + " Check the name, or refer to the resource that makes the exchange so that it comes first.",
	}
}

// RequireDeadLetterExchange refuses settings whose dead-letter exchange does not exist.
func (r *Runner) RequireDeadLetterExchange(ctx context.Context, vhost string, s topology.Settings) error {
	name, _ := s[topology.DeadLetterExchange].Text()
	return r.RequireExchange(ctx, vhost, name, "The broker would accept it as the dead-letter exchange and drop every dead letter.")
}

// RequireSources refuses bindings from an exchange that does not exist.
func (r *Runner) RequireSources(ctx context.Context, bindings []topology.Binding) error {
	seen := map[string]bool{}
	distinct := slices.DeleteFunc(slices.Clone(bindings), func(b topology.Binding) bool {
		again := seen[b.Source]
		seen[b.Source] = true
		return again
	})
	return Each(distinct, func(b topology.Binding) error {
		return r.RequireExchange(ctx, b.Vhost, b.Source, fmt.Sprintf("%q cannot be bound to it.", b.Destination))
	})
}

// RequireNoQueue returns an *ExistsError if the queue exists.
func (r *Runner) RequireNoQueue(ctx context.Context, vhost, name string) error {
	// In a replacement, the node that answers may not have heard of the delete yet.
	taken := &ExistsError{"queue", vhost, name}
	return repeat(ctx, broker.ClusterLag, taken, func() error {
		exists, err := broker.Found(r.client.Queue(ctx, vhost, name))
		if exists {
			return taken
		}
		return err
	})
}

// CreateQueue makes a queue and its bindings, or nothing. It never takes over a queue that exists.
// checks run beside its own, before anything changes.
func (r *Runner) CreateQueue(ctx context.Context, q topology.Queue, bindings []topology.Binding, checks ...func() error) error {
	defer r.Lock("queue", q.Vhost, q.Name)()
	if err := Together(append([]func() error{
		func() error { return r.RequireNoQueue(ctx, q.Vhost, q.Name) },
		func() error { return r.RequireSources(ctx, bindings) },
	}, checks...)...); err != nil {
		return err
	}
	return r.declareThen(ctx, q, func() error { return r.Bind(ctx, bindings) })
}

// declareThen declares a queue that was seen not to exist, and removes it again if next fails.
func (r *Runner) declareThen(ctx context.Context, q topology.Queue, next func() error) error {
	err := r.client.DeclareQueue(ctx, q)
	if refused(err) {
		return err
	}
	if err == nil {
		if err = next(); err == nil {
			err = r.restoreBindings(ctx, q)
		}
		if err == nil {
			return nil
		}
		if ms, ok := q.Settings()[topology.Expires].Int(); ok && ms < 1000 && errors.Is(err, broker.ErrNotFound) {
			err = &Refusal{
				fmt.Sprintf("Queue %q expired before it could be bound", q.Name),
				fmt.Sprintf("Its expiry is %d ms: a bare number is milliseconds. For seconds, write \"%ds\".", ms, ms),
			}
		}
	}
	return Undo(ctx, err, func(ctx context.Context) error {
		// A node that has not heard of the queue yet would report it gone, and leave it an orphan.
		if _, err := broker.Await(ctx, broker.ClusterLag, func() (topology.Queue, error) { return r.client.Queue(ctx, q.Vhost, q.Name) }); err != nil {
			return broker.IgnoreNotFound(err)
		}
		return r.DeleteQueue(ctx, q.Vhost, q.Name, false)
	})
}

// refused reports whether the broker said no, so that the request surely had no effect.
func refused(err error) bool {
	_, answered := errors.AsType[*broker.Error](err)
	return answered && !errors.Is(err, broker.ErrUnavailable)
}

// Bind makes bindings whose two ends are known to exist.
func (r *Runner) Bind(ctx context.Context, bindings []topology.Binding) error {
	return Each(bindings, func(b topology.Binding) error {
		if err := repeat(ctx, broker.ClusterLag, broker.ErrNotFound, func() error { return r.client.Bind(ctx, b) }); err != nil {
			return fmt.Errorf("binding %q to %s: %w", b.Destination, b, err)
		}
		return nil
	})
}

// Unbind removes bindings.
func (r *Runner) Unbind(ctx context.Context, bindings []topology.Binding) error {
	return Each(bindings, func(b topology.Binding) error { return r.client.Unbind(ctx, b) })
}

// Rebind makes the new bindings before it removes the old, so that no message falls between them.
func (r *Runner) Rebind(ctx context.Context, had, want []topology.Binding) error {
	if err := r.Bind(ctx, topology.Without(want, had)); err != nil {
		return err
	}
	return r.Unbind(ctx, topology.Without(had, want))
}

// Observed is a managed queue as refresh finds it.
type Observed struct {
	topology.Queue
	// Bindings holds those that a rebuild has parked on its own queue too.
	Bindings []topology.Binding
	// Rebuilding is set while a rebuild is unfinished. The queue itself may then be Missing.
	Rebuilding, Missing bool
}

// Observe reads a queue for refresh. It reports the queue or an expected binding missing only after
// asking live, and again.
func (r *Runner) Observe(ctx context.Context, vhost, name string, expected ...topology.Binding) (Observed, error) {
	return settled(ctx, r.client, func(from lister) (Observed, error) { return observe(ctx, from, vhost, name) },
		func(o Observed) bool { return len(topology.Without(expected, o.Bindings)) == 0 })
}

// ObserveExchange is Observe for an exchange.
func (r *Runner) ObserveExchange(ctx context.Context, vhost, name string) (topology.Exchange, error) {
	return settled(ctx, r.client, func(from lister) (topology.Exchange, error) { return from.Exchange(ctx, vhost, name) },
		func(topology.Exchange) bool { return true })
}

// settled reads from the view, and then live for as long as a cluster node may lag, until it finds the object whole.
func settled[T any](ctx context.Context, client *broker.Client, read func(lister) (T, error), whole func(T) bool) (T, error) {
	value, err := read(client.View())
	lacking := func() bool { return errors.Is(err, broker.ErrNotFound) || err == nil && !whole(value) }
	if lacking() {
		_ = repeat(ctx, broker.ClusterLag, broker.ErrNotFound, func() error {
			if value, err = read(client); lacking() {
				return broker.ErrNotFound
			}
			return nil
		})
	}
	return value, err
}

func observe(ctx context.Context, from broker.Reader, vhost, name string) (Observed, error) {
	var o Observed
	var queueErr error
	scratch := topology.ScratchFor(name)
	err := Together(
		func() error {
			o.Queue, queueErr = from.Queue(ctx, vhost, name)
			return broker.IgnoreNotFound(queueErr)
		},
		func() (err error) {
			o.Bindings, err = from.BindingsToQueue(ctx, vhost, name)
			return broker.IgnoreNotFound(err)
		},
		func() error {
			marker, err := from.Exchange(ctx, vhost, scratch.Exchange)
			o.Rebuilding = err == nil && marker.Arguments[argRebuildOf].Is(name)
			return broker.IgnoreNotFound(err)
		},
	)
	if err != nil || !o.Rebuilding {
		return o, cmp.Or(err, queueErr)
	}
	o.Missing = queueErr != nil
	parked, err := from.BindingsToQueue(ctx, vhost, scratch.Traffic)
	o.Bindings = inbound(o.Bindings, scratch, name)
	o.Bindings = append(o.Bindings, topology.Without(inbound(parked, scratch, name), o.Bindings)...)
	return o, err
}
