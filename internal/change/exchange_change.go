package change

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// A change gives an exchange a new declaration under its own name:
//
//	stand in  declare a stand-in like the new exchange, with copies of the bindings; lead other exchanges to it
//	watch     refuse if messages still arrive, since none can be taken while the exchange is gone
//	swap      make the stand-in the alternate exchange, by a policy; delete the exchange; declare it anew
//	restore   copy the bindings back; remove the stand-in
//
// A refusal skips the swap. The stand-in exists while work is unfinished, and is the record of the bindings.

type exchangeChange struct {
	*Runner
	want    topology.Exchange
	standIn string
	tap     string
}

func (r *Runner) exchangeChange(want topology.Exchange) exchangeChange {
	scratch := exchangeScratch(want.Name)
	return exchangeChange{r, want, scratch.Exchange, scratch.Traffic}
}

// ChangeExchange brings an exchange's declaration to want and keeps its bindings. It completes an unfinished change too.
func (r *Runner) ChangeExchange(ctx context.Context, want topology.Exchange) error {
	defer r.Lock("exchange", want.Vhost, want.Name)()
	mu := r.wiringOf(want.Vhost)
	mu.Lock()
	defer mu.Unlock()
	c := r.exchangeChange(want)
	o, err := ObserveExchange(ctx, r.client, want.Vhost, want.Name)
	if err == nil && o.Changing {
		err = c.restore(ctx)
	}
	if err != nil || o.Missing || SameExchange(o.Exchange, want) {
		return err
	}
	if err := r.CheckExchangeChange(ctx, o.Exchange, want); err != nil {
		return err
	}
	s, err := r.upstream(ctx, want.Vhost, want.Name)
	if err != nil {
		return err
	}
	if err := c.checkDeadLetters(ctx, s); err != nil {
		return err
	}
	cause := c.replace(ctx, s)
	if err := repair(ctx, c.restore); err != nil {
		return &Refusal{
			fmt.Sprintf("The change of exchange %q is unfinished", want.Name),
			fmt.Sprintf("%s\n\nIts bindings are kept on exchange %q. Apply again to complete it.", errors.Join(cause, err), c.standIn),
		}
	}
	return cause
}

// CheckExchangeChange refuses a change that cannot be made safe however idle the exchange is.
func (r *Runner) CheckExchangeChange(ctx context.Context, old, want topology.Exchange) error {
	if IsBrokersExchange(old.Name) {
		return checkBrokersExchange(old, want)
	}
	if isBasic(old.Type) {
		return nil
	}
	bindings, err := r.client.BindingsFrom(ctx, old.Vhost, old.Name)
	if len(bindings) > 0 {
		return r.exchangeChange(want).refusal("has a plugin's type and bindings",
			"An exchange of type %s may hold messages, and cannot be watched for traffic without diverting it. Make an exchange with a new name, or remove the bindings first.", old.Type)
	}
	return err
}

func (c exchangeChange) refusal(cause, detail string, args ...any) error {
	return &Refusal{fmt.Sprintf("Exchange %q cannot be changed: it %s", c.want.Name, cause), fmt.Sprintf(detail, args...)}
}

// checkDeadLetters refuses while a queue could dead-letter to the exchange at any moment.
func (c exchangeChange) checkDeadLetters(ctx context.Context, s upstream) error {
	exposed := s.fallingTo(c.want.Name) // The stand-in takes over bindings, but is nobody's alternate.
	return Each(s.Queues, func(q topology.Queue) error {
		if !slices.ContainsFunc(exposed, topology.InForce(q, s.Policies, s.Version).Value(topology.DeadLetterExchange).Is) {
			return nil
		}
		err := c.CheckIdle(ctx, q.Vhost, q.Name)
		if busy, ok := errors.AsType[*BusyError](err); ok {
			return c.refusal("gets dead letters", "%s, and its dead letters would be dropped while the exchange is gone. Wait until it is idle, or make an exchange with a new name.", busy)
		}
		return err
	})
}

// ends returns the bindings that start at an exchange and those that lead to it, leaving out the change's own.
func (c exchangeChange) ends(ctx context.Context, name string) (out, in []topology.Binding, err error) {
	err = Together(
		func() (err error) { out, err = c.client.BindingsFrom(ctx, c.want.Vhost, name); return err },
		func() (err error) { in, err = c.client.BindingsToExchange(ctx, c.want.Vhost, name); return err },
	)
	out = slices.DeleteFunc(out, func(b topology.Binding) bool { return b.Destination == c.tap })
	in = slices.DeleteFunc(in, func(b topology.Binding) bool { return b.Source == c.want.Name || b.Source == c.standIn })
	return out, in, err
}

// handOver gives one exchange's bindings to the other. Those that start at it are copied, and those that lead to it moved.
func (c exchangeChange) handOver(ctx context.Context, from, to string) error {
	out, in, err := c.ends(ctx, from)
	if err != nil {
		return err
	}
	if err := c.Bind(ctx, edited(out, func(b *topology.Binding) {
		if b.Source = to; b.ToExchange && b.Destination == from {
			b.Destination = to
		}
	})); err != nil {
		return err
	}
	return c.Rebind(ctx, in, edited(in, func(b *topology.Binding) { b.Destination = to }))
}

func edited(bindings []topology.Binding, edit func(*topology.Binding)) []topology.Binding {
	out := slices.Clone(bindings)
	for i := range out {
		out[i].PropertiesKey = ""
		edit(&out[i])
	}
	return out
}

func (c exchangeChange) replace(ctx context.Context, s upstream) error {
	standIn := c.want
	standIn.Name, standIn.Durable, standIn.AutoDelete = c.standIn, true, false
	// A policy that gives the exchange its alternate need not match the stand-in's name.
	standIn.Arguments = c.want.Arguments.With(topology.Table{argRebuildOf: topology.String(c.want.Name), topology.ArgAlternateExchange: s.alternateOf(c.want)})
	if err := c.client.DeclareExchange(ctx, standIn); err != nil {
		return fmt.Errorf("trying the new declaration as %q: %w", c.standIn, err)
	}
	if err := c.handOver(ctx, c.want.Name, c.standIn); err != nil {
		return err
	}
	if err := c.watch(ctx, s.alternatesOf(c.want.Name)); err != nil {
		return err
	}
	if err := c.catchUnrouted(ctx); err != nil {
		return err
	}
	// Someone may have made a binding during the watch.
	if err := c.handOver(ctx, c.want.Name, c.standIn); err != nil {
		return err
	}
	out, _, err := c.ends(ctx, c.standIn)
	if err != nil {
		return err
	}
	if err := c.client.DeleteExchange(ctx, c.want.Vhost, c.want.Name); err != nil {
		return err
	}
	if err := c.client.DeclareExchange(ctx, c.want); err != nil || !isBasic(c.want.Type) {
		return err
	}
	// A message that matches the first binding made must reach the destinations of the others too.
	return c.Bind(ctx, edited(out, func(b *topology.Binding) { b.Source, b.Destination, b.ToExchange = c.want.Name, c.standIn, true }))
}

func isBasic(t topology.ExchangeType) bool {
	return slices.Contains([]topology.ExchangeType{topology.Direct, topology.Fanout, topology.Topic, topology.Headers}, t)
}

// watch refuses if a queue that is bound like all the others gets a message. What matches no binding
// shows only at the alternates, so it is bound like their queues too.
func (c exchangeChange) watch(ctx context.Context, alternates []topology.Exchange) error {
	out, _, err := c.ends(ctx, c.want.Name)
	if err != nil {
		return err
	}
	cause := "is being published to"
	for _, x := range alternates {
		more, _, err := c.ends(ctx, x.Name)
		if err != nil {
			return err
		}
		if len(more) > 0 && !isBasic(x.Type) {
			return c.refusal("has an alternate exchange of a plugin's type", "Exchange %q cannot be watched for traffic without diverting it. Make an exchange with a new name.", x.Name)
		}
		out, cause = append(out, more...), "is being published to, or its alternate exchange gets messages"
	}
	if len(out) == 0 {
		return nil
	}
	tap := topology.Queue{Vhost: c.want.Vhost, Name: c.tap, Type: topology.Classic, Durable: true, Arguments: topology.Settings{
		topology.MaxLength: topology.Int(1), topology.Expires: topology.Int(time.Hour.Milliseconds()),
		// Dead letters of a missing exchange are dropped, so no policy sends these copies on.
		topology.DeadLetterExchange: topology.String(c.tap),
	}.Arguments()}
	if err := c.client.DeclareQueue(ctx, tap); err != nil {
		return err
	}
	if err := c.Bind(ctx, edited(out, func(b *topology.Binding) { b.Destination, b.ToExchange = c.tap, false })); err != nil {
		return err
	}
	for end := time.Now().Add(directWatchTime); time.Now().Before(end); {
		if err := pause(ctx, inFlightTime); err != nil {
			return err
		}
		q, err := c.client.QueueWithTotals(ctx, tap.Vhost, tap.Name)
		if err != nil {
			return err
		}
		if q.Totals == nil || q.Totals.Messages > 0 {
			return c.refusal(cause,
				"The broker must delete an exchange to change it, and a publisher would lose its channel and its message. Pause the publishers, or make an exchange with a new name.")
		}
	}
	return nil
}

// catchUnrouted sends what the new exchange gets before it has its bindings to the stand-in.
func (c exchangeChange) catchUnrouted(ctx context.Context) error {
	policies, err := c.client.Policies(ctx, c.want.Vhost)
	if err != nil {
		return err
	}
	current, _ := topology.ExchangePolicy(c.want.Name, policies)
	err = c.client.PutPolicy(ctx, topology.Policy{
		Vhost: c.want.Vhost, Name: c.standIn, Pattern: "^" + regexp.QuoteMeta(c.want.Name) + "$", ApplyTo: "exchanges", Priority: current.Priority + 1,
		Definition: current.Definition.With(topology.Table{topology.ArgAlternateExchange: topology.String(c.standIn)}),
	})
	if errors.Is(err, broker.ErrDenied) {
		return c.refusal("needs a temporary policy", "That policy routes messages until the bindings are back. Give the user the policymaker tag, or make an exchange with a new name.")
	}
	return err
}

// restore gives the stand-in's bindings to whichever exchange has the name.
func (c exchangeChange) restore(ctx context.Context) error {
	o, err := ObserveExchange(ctx, c.client, c.want.Vhost, c.want.Name)
	if err != nil || !o.Changing {
		return err
	}
	if o.Missing {
		if err := c.client.DeclareExchange(ctx, c.want); err != nil {
			return err
		}
	}
	if err := c.handOver(ctx, c.standIn, c.want.Name); err != nil {
		return err
	}
	// A message that is being routed just now may have chosen the stand-in.
	if err := pause(ctx, inFlightTime); err != nil {
		return err
	}
	return c.clean(ctx)
}

func (c exchangeChange) clean(ctx context.Context) error {
	err := c.client.DeletePolicy(ctx, topology.Policy{Vhost: c.want.Vhost, Name: c.standIn})
	if err != nil && !errors.Is(err, broker.ErrDenied) {
		return err
	}
	if err := c.client.DeleteQueue(ctx, c.want.Vhost, c.tap); err != nil {
		return err
	}
	return c.client.DeleteExchange(ctx, c.want.Vhost, c.standIn)
}
