package change

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// argRebuildOf marks the scratch exchange as ours, and names the queue.
const argRebuildOf = "x-terraform-rebuild-of"

// prepare makes the scratch objects, or finds them.
func (b *rebuild) prepare(ctx context.Context, old topology.Queue) error {
	vhost := b.want.Vhost
	marker := topology.Exchange{
		Vhost: vhost, Name: b.scratch.Exchange, Type: topology.Fanout, Durable: true,
		Arguments: topology.Table{argRebuildOf: topology.String(b.want.Name)},
	}
	if err := b.client.DeclareExchange(ctx, marker); err != nil {
		return fmt.Errorf("a rebuild needs permissions on names that start with %q: %w", b.scratch.Exchange, err)
	}
	if err := b.tryDeclaration(ctx); err != nil {
		return err
	}
	holder, err := b.holder(ctx, old)
	if err != nil {
		return err
	}
	for _, holder.Name = range []string{b.scratch.Backlog, b.scratch.Traffic} {
		exists, err := broker.Found(b.client.Queue(ctx, vhost, holder.Name))
		if err == nil && !exists {
			err = b.client.DeclareQueue(ctx, holder)
		}
		if err != nil {
			return err
		}
	}
	return b.point(ctx, b.scratch.Backlog, b.want.Name)
}

// tryDeclaration learns whether the broker takes the new declaration while the old queue still exists.
func (b *rebuild) tryDeclaration(ctx context.Context) error {
	trial := b.want
	trial.Name = b.scratch.Exchange
	if err := b.client.DeleteQueue(ctx, trial.Vhost, trial.Name); err != nil {
		return err
	}
	if err := b.client.DeclareQueue(ctx, trial); err != nil {
		return fmt.Errorf("trying the new declaration under another name: %w", err)
	}
	return b.client.DeleteQueue(ctx, trial.Vhost, trial.Name)
}

// holder returns the declaration of the two holding queues, and keeps policies away from them.
// They are replicated if the queue is, and dead-letter as it does, since a message's own expiration runs on.
func (b *rebuild) holder(ctx context.Context, old topology.Queue) (topology.Queue, error) {
	policies, err := b.client.Policies(ctx, b.want.Vhost)
	if err != nil {
		return topology.Queue{}, err
	}
	before, model := topology.InForce(old, policies, b.version), topology.InForce(b.want, policies, b.version)
	if !model.DeadLetters() {
		model = before
	}
	holder := topology.Queue{Vhost: b.want.Vhost, Type: topology.Classic, Durable: true}
	if old.Type == topology.Quorum || b.want.Type == topology.Quorum {
		holder.Type = topology.Quorum
	}
	settings := topology.Settings{topology.Overflow: topology.String(topology.RejectPublish)}
	if model.DeadLetters() {
		settings[topology.DeadLetterExchange] = model.Value(topology.DeadLetterExchange)
		settings[topology.DeadLetterRoutingKey] = model.Value(topology.DeadLetterRoutingKey)
	}
	if model.AtLeastOnce() {
		settings[topology.DeadLetterStrategy] = topology.String(topology.AtLeastOnce)
	}
	holder.Arguments = settings.Arguments().With(topology.KeepingArguments(holder.Type, b.version))
	return holder, b.shield(ctx, holder, before, policies)
}

// shield puts a policy of our own over the holding queues where another would give them settings.
// Where that is not possible, what applies to them must be no harsher than what applies to the queue.
func (b *rebuild) shield(ctx context.Context, holder topology.Queue, queue topology.Effective, policies []topology.Policy) error {
	own := shieldPolicy(holder.Vhost, b.scratch)
	needed := false
	for _, holder.Name = range []string{b.scratch.Backlog, b.scratch.Traffic} {
		for _, p := range topology.Contenders(holder, policies, false, b.version) {
			if p.Name != own.Name {
				own.Priority = max(own.Priority, p.Priority+1)
				needed = needed || len(p.Settings()) > 0
			}
		}
	}
	if needed {
		err := b.client.PutPolicy(ctx, own)
		if err == nil {
			policies = append(slices.Clone(policies), own)
		} else if !errors.Is(err, broker.ErrDenied) {
			return err
		}
	}
	for _, holder.Name = range []string{b.scratch.Backlog, b.scratch.Traffic} {
		held := topology.InForce(holder, policies, b.version)
		for _, s := range topology.AllSettings {
			if source := held.Sources[s]; source.Policy != "" && harsher(s, held, queue) {
				return b.refusal("would wait in a queue that a policy limits",
					"The %s %q gives the temporary queue %q %s = %s, which could drop messages. Exclude names that end in %q from it%s.",
					source.Origin, source.Policy, holder.Name, s.Attribute(), s.Format(source.Value), ".tf-rebuild.*",
					map[topology.Origin]string{topology.FromPolicy: ", or give the user the policymaker tag"}[source.Origin])
			}
		}
	}
	return nil
}

// harsher reports whether the setting drops or diverts more under a than under b.
func harsher(s topology.Setting, a, b topology.Effective) bool {
	switch {
	case s.IsLimit():
		x, limited := a.Limit(s)
		y, wasLimited := b.Limit(s)
		return limited && (!wasLimited || x < y)
	case s == topology.Overflow:
		return a.Overflow() != topology.RejectPublish && a.Overflow() != b.Overflow()
	}
	return a.Value(s) != b.Value(s)
}

func shieldPolicy(vhost string, scratch topology.Scratch) topology.Policy {
	return topology.Policy{
		Vhost: vhost, Name: scratch.Exchange, ApplyTo: "queues",
		Pattern:    "^" + regexp.QuoteMeta(scratch.Exchange) + `\.(backlog|traffic)$`,
		Definition: topology.Settings{topology.Overflow: topology.String(topology.RejectPublish)}.Definition(),
	}
}

func (b *rebuild) outlet(queue string) topology.Binding {
	return topology.Binding{Vhost: b.want.Vhost, Source: b.scratch.Exchange, Destination: queue}
}

// point leads the scratch exchange to one queue, away from another.
func (b *rebuild) point(ctx context.Context, to, from string) error {
	if err := b.client.Unbind(ctx, b.outlet(from)); err != nil {
		return err
	}
	return b.Bind(ctx, []topology.Binding{b.outlet(to)})
}

// moveBindings gives one queue's bindings to another. Each exists twice for an instant, and never
// not at all, which also keeps an auto-delete exchange alive.
func (b *rebuild) moveBindings(ctx context.Context, from, to string) error {
	bindings, err := b.client.BindingsToQueue(ctx, b.want.Vhost, from)
	if err != nil {
		return err
	}
	bindings = slices.DeleteFunc(bindings, func(binding topology.Binding) bool { return binding.Source == b.scratch.Exchange })
	return Each(bindings, func(binding topology.Binding) error {
		if err := b.Bind(ctx, []topology.Binding{binding.To(to)}); err != nil {
			return err
		}
		return b.client.Unbind(ctx, binding)
	})
}

// inbound returns the bindings that are not the rebuild's own, as if they led to the queue.
func inbound(bindings []topology.Binding, scratch topology.Scratch, queue string) []topology.Binding {
	var out []topology.Binding
	for _, b := range bindings {
		if b.Source != scratch.Exchange {
			out = append(out, b.To(queue))
		}
	}
	return out
}

func (r *Runner) removeScratch(ctx context.Context, vhost string, scratch topology.Scratch, force bool) error {
	err := Each([]string{scratch.Backlog, scratch.Traffic, scratch.Exchange}, func(name string) error { return r.DeleteQueue(ctx, vhost, name, force) })
	if err != nil {
		return err
	}
	policies, err := r.client.Policies(ctx, vhost)
	own := shieldPolicy(vhost, scratch)
	if err == nil && slices.ContainsFunc(policies, func(p topology.Policy) bool { return p.Name == own.Name && p.Pattern == own.Pattern }) {
		err = r.client.DeletePolicy(ctx, own)
	}
	if err != nil {
		return broker.IgnoreNotFound(err)
	}
	return r.client.DeleteExchange(ctx, vhost, scratch.Exchange)
}
