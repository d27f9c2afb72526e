package change

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func exchangeScratch(name string) topology.Scratch { return topology.ScratchFor(name + ".exchange") }

// IsBrokersExchange reports whether the broker makes the exchange itself, and lets nobody delete it.
func IsBrokersExchange(name string) bool { return strings.HasPrefix(name, "amq.") }

// SameExchange reports whether two declarations are equal.
func SameExchange(a, b topology.Exchange) bool {
	return a.Type == b.Type && a.Durable == b.Durable && a.AutoDelete == b.AutoDelete && a.Internal == b.Internal && a.Arguments.Equal(b.Arguments)
}

// ObservedExchange is a managed exchange as refresh finds it.
type ObservedExchange struct {
	topology.Exchange
	// Changing is set while a change is unfinished. The exchange itself may then be Missing.
	Changing, Missing bool
}

// ObserveExchange reads an exchange and any unfinished change of it.
func ObserveExchange(ctx context.Context, from broker.Reader, vhost, name string) (o ObservedExchange, err error) {
	var missing error
	err = Together(
		func() error {
			o.Exchange, missing = from.Exchange(ctx, vhost, name)
			return broker.IgnoreNotFound(missing)
		},
		func() error {
			standIn, err := from.Exchange(ctx, vhost, exchangeScratch(name).Exchange)
			o.Changing = err == nil && standIn.Arguments[argRebuildOf].Is(name)
			return broker.IgnoreNotFound(err)
		},
	)
	if o.Missing = missing != nil; err == nil && !o.Changing {
		err = missing
	}
	return o, err
}

// CreateExchange makes an exchange. Of those that exist, it accepts only the broker's own.
func (r *Runner) CreateExchange(ctx context.Context, x topology.Exchange) error {
	defer r.Lock("exchange", x.Vhost, x.Name)()
	found, err := r.client.Exchange(ctx, x.Vhost, x.Name)
	switch {
	case errors.Is(err, broker.ErrNotFound):
		return r.client.DeclareExchange(ctx, x)
	case err != nil:
		return err
	case !IsBrokersExchange(x.Name):
		return &ExistsError{"exchange", x.Vhost, x.Name}
	}
	return checkBrokersExchange(found, x)
}

func checkBrokersExchange(found, want topology.Exchange) error {
	if SameExchange(found, want) {
		return nil
	}
	return &Refusal{
		fmt.Sprintf("Exchange %q is the broker's own and cannot be changed", want.Name),
		fmt.Sprintf("Declare it as it is: type = %q, durable = true, internal = %t and no arguments.", found.Type, found.Internal),
	}
}

// RemoveExchange deletes an exchange, with whatever an unfinished change left of it.
// Unless force is set, it spares a dead-letter path that is in use.
func (r *Runner) RemoveExchange(ctx context.Context, vhost, name string, changing, force bool) error {
	if IsBrokersExchange(name) {
		return nil
	}
	bound, err := r.client.BindingsFrom(ctx, vhost, name)
	if broker.IgnoreNotFound(err) != nil {
		return err
	}
	err = r.unlessStranding(ctx, cut{
		vhost: vhost, exchange: name, what: fmt.Sprintf("Exchange %q", name),
		bindings: func(s upstream) []topology.Binding { return topology.Among(s.Bindings, bound) },
		make:     func() error { return r.client.DeleteExchange(ctx, vhost, name) },
	}, force || len(bound) == 0)
	if err != nil || !changing {
		return err
	}
	return r.exchangeChange(topology.Exchange{Vhost: vhost, Name: name}).clean(ctx)
}
