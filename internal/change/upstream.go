package change

import (
	"context"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// upstream is the part of a vhost that tells whose dead letters can reach an exchange.
type upstream struct {
	topology.Snapshot
	// fed is set if a queue dead-letters to the exchange, or another exchange leads to it.
	fed bool
}

// upstream reads, live, all queues, exchanges and policies, and the bindings that lead to the
// exchange. It reads the exchange's own bindings only if something feeds it.
func (r *Runner) upstream(ctx context.Context, vhost, exchange string) (upstream, error) {
	var s upstream
	var exchanges []topology.Exchange
	var bindings []topology.Binding
	err := Together(
		func() (err error) { s.Snapshot, err = r.scene(ctx, vhost, r.client); return err },
		func() (err error) { exchanges, err = r.client.Exchanges(ctx, vhost); return err },
		func() (err error) { bindings, err = r.client.BindingsToExchange(ctx, vhost, exchange); return err },
	)
	s.Exchanges, s.Bindings = exchanges, bindings
	if err != nil {
		return s, err
	}
	above := s.feeders(exchange, s.Bindings)
	s.fed = len(above) > 0 || s.named(exchange)
	if !s.fed {
		return s, nil
	}
	seen := map[string]bool{}
	for pending := append([]string{exchange}, above...); len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		from, err := r.client.BindingsFrom(ctx, vhost, name)
		if err != nil {
			return s, err
		}
		s.Bindings = append(s.Bindings, topology.Without(from, s.Bindings)...)
		if name != exchange {
			to, err := r.client.BindingsToExchange(ctx, vhost, name)
			if err != nil {
				return s, err
			}
			pending = append(pending, s.feeders(name, to)...)
		}
	}
	return s, nil
}

// around is upstream with the bindings of every exchange that this one leads to as well.
func (r *Runner) around(ctx context.Context, vhost, exchange string) (upstream, error) {
	s, err := r.upstream(ctx, vhost, exchange)
	if err != nil {
		return s, err
	}
	for names, i := []string{exchange}, 0; i < len(names); i++ {
		for _, name := range s.leadsTo(names[i]) {
			if slices.Contains(names, name) {
				continue
			}
			from, err := r.client.BindingsFrom(ctx, vhost, name)
			if err != nil {
				return s, err
			}
			names, s.Bindings = append(names, name), append(s.Bindings, topology.Without(from, s.Bindings)...)
		}
	}
	return s, nil
}

// leadsTo returns the exchanges that this one leads to, by a binding or as its alternate.
func (s upstream) leadsTo(exchange string) []string {
	var names []string
	for _, b := range s.Bindings {
		if b.ToExchange && b.Source == exchange {
			names = append(names, b.Destination)
		}
	}
	for _, x := range s.alternatesOf(exchange) {
		names = append(names, x.Name)
	}
	return names
}

// feeders returns the exchanges that lead to this one, by the given bindings or as their alternate.
func (s upstream) feeders(exchange string, to []topology.Binding) []string {
	var names []string
	for _, b := range to {
		names = append(names, b.Source)
	}
	byPolicy := slices.ContainsFunc(s.Policies, func(p topology.Policy) bool { return p.Definition[topology.ArgAlternateExchange].Is(exchange) })
	for _, x := range s.Exchanges {
		alternate := x.Arguments[topology.ArgAlternateExchange]
		if byPolicy {
			alternate = s.alternateOf(x)
		}
		if x.Name != "" && alternate.Is(exchange) {
			names = append(names, x.Name)
		}
	}
	return names
}

// alternateOf returns an exchange's alternate: its own, or else its policy's.
func (s upstream) alternateOf(x topology.Exchange) topology.Value {
	if own := x.Arguments[topology.ArgAlternateExchange]; own.IsSet() {
		return own
	}
	p, _ := topology.ExchangePolicy(x.Name, s.Policies)
	return p.Definition[topology.ArgAlternateExchange]
}

// fallingTo returns the exchange, and those whose messages can reach it as somebody's alternate.
func (s upstream) fallingTo(exchange string) []string {
	names := []string{exchange}
	for i := 0; i < len(names); i++ {
		to := slices.DeleteFunc(slices.Clone(s.Bindings), func(b topology.Binding) bool { return i == 0 || !b.ToExchange || b.Destination != names[i] })
		for _, feeder := range s.feeders(names[i], to) {
			if !slices.Contains(names, feeder) {
				names = append(names, feeder)
			}
		}
	}
	return names
}

// alternatesOf returns the exchanges that get, one after the other, what this one does not route.
func (s upstream) alternatesOf(exchange string) []topology.Exchange {
	var chain []topology.Exchange
	for x, _ := exchangeNamed(s, exchange); ; {
		name, _ := s.alternateOf(x).Text()
		next, exists := exchangeNamed(s, name)
		if !exists || name == "" || name == exchange || slices.ContainsFunc(chain, func(seen topology.Exchange) bool { return seen.Name == name }) {
			return chain
		}
		x, chain = next, append(chain, next)
	}
}

// named reports whether a queue or a policy has the exchange as its dead-letter exchange.
func (s upstream) named(exchange string) bool {
	argument, key := topology.DeadLetterExchange.Argument(), topology.DeadLetterExchange.Key()
	return slices.ContainsFunc(s.Queues, func(q topology.Queue) bool { return q.Arguments[argument].Is(exchange) }) ||
		slices.ContainsFunc(s.Policies, func(p topology.Policy) bool { return p.Definition[key].Is(exchange) })
}

func exchangeNamed(s upstream, name string) (topology.Exchange, bool) {
	i := slices.IndexFunc(s.Exchanges, func(x topology.Exchange) bool { return x.Name == name })
	if i < 0 {
		return topology.Exchange{}, false
	}
	return s.Exchanges[i], true
}
