package change

import (
	"context"
	"fmt"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func (r *Runner) wiringOf(vhost string) *sync.RWMutex {
	stored, _ := r.wiring.LoadOrStore(vhost, new(sync.RWMutex))
	return stored.(*sync.RWMutex)
}

// shareBindings keeps changes of exchanges, which work from a copy of their bindings, out of the
// vhost until release is called.
func (r *Runner) shareBindings(vhost string) (release func()) {
	mu := r.wiringOf(vhost)
	mu.RLock()
	return mu.RUnlock
}

// BindingsTo lists the bindings that have the same destination as b.
func BindingsTo(ctx context.Context, from broker.Reader, b topology.Binding) ([]topology.Binding, error) {
	if b.ToExchange {
		return from.BindingsToExchange(ctx, b.Vhost, b.Destination)
	}
	return from.BindingsToQueue(ctx, b.Vhost, b.Destination)
}

// FindBinding looks a binding up by its properties key, or else by its routing key and arguments.
// It also finds one that an unfinished change has parked.
func FindBinding(ctx context.Context, from broker.Reader, b topology.Binding) (topology.Binding, error) {
	parking := topology.ScratchFor(b.Destination).Traffic
	if b.ToExchange {
		parking = exchangeScratch(b.Destination).Exchange
	}
	for _, destination := range []string{b.Destination, parking} {
		candidates, err := BindingsTo(ctx, from, b.To(destination))
		if err != nil {
			return b, err
		}
		for _, found := range candidates {
			if found.Source == exchangeScratch(b.Source).Exchange {
				found.Source = b.Source
			}
			found.Destination = b.Destination
			if found.Source == b.Source && found.PropertiesKey == b.PropertiesKey || b.PropertiesKey == "" && found.Same(b) {
				return found, nil
			}
		}
	}
	return b, fmt.Errorf("binding of %q to %s: %w", b.Destination, b, broker.ErrNotFound)
}

func bindingName(b topology.Binding) string {
	return fmt.Sprintf("%q %t %q %s", b.Vhost, b.ToExchange, b.Destination, b)
}

// ClaimBinding makes a binding for a resource of its own, and returns its properties key. One that
// exists is an *ExistsError, unless adopt is set; existed then tells.
func (r *Runner) ClaimBinding(ctx context.Context, b topology.Binding, adopt bool) (key string, existed bool, err error) {
	defer r.Lock("binding", b.Vhost, bindingName(b))()
	defer r.shareBindings(b.Vhost)()
	between, err := r.client.BindingsBetween(ctx, b)
	if same := topology.Among(between, []topology.Binding{b}); len(same) > 0 {
		if !adopt {
			return same[0].PropertiesKey, true, &ExistsError{"binding", b.Vhost, b.Source + " to " + b.Destination}
		}
		key, existed = same[0].PropertiesKey, true
	} else if broker.IgnoreNotFound(err) == nil {
		key, err = broker.Await(ctx, siblingTime, func() (string, error) { return r.client.BindForKey(ctx, b) })
	}
	if err == nil {
		r.claimed.Store(bindingName(b), true)
	}
	return key, existed, err
}

// ReleaseBinding removes a resource's binding, unless another has claimed it in this apply. That
// happens when the items of a counted list shift. Unless force is set, it spares a dead-letter path that is in use.
func (r *Runner) ReleaseBinding(ctx context.Context, b topology.Binding, force bool) error {
	return r.unlessStranding(ctx, cut{
		vhost: b.Vhost, exchange: b.Source, what: fmt.Sprintf("The binding from %q to %q", b.Source, b.Destination),
		bindings: func(s upstream) []topology.Binding {
			if _, claimed := r.claimed.Load(bindingName(b)); claimed {
				return nil
			}
			return topology.Among(s.Bindings, []topology.Binding{b})
		},
		make: func() error { return r.unbindUnclaimed(ctx, b) },
	}, force)
}

func (r *Runner) unbindUnclaimed(ctx context.Context, b topology.Binding) error {
	defer r.Lock("binding", b.Vhost, bindingName(b))()
	defer r.shareBindings(b.Vhost)()
	if _, claimed := r.claimed.Load(bindingName(b)); claimed {
		return nil
	}
	return r.client.Unbind(ctx, b)
}
