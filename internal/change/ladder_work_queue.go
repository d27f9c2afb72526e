package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// ladderUsers returns the queues that dead-letter into the ladder, by argument or by policy.
func ladderUsers(ctx context.Context, from lister, vhost string, name topology.LadderName) ([]string, error) {
	var info broker.Info
	var queues []topology.Queue
	var policies []topology.Policy
	if err := Together(
		func() (err error) { info, err = from.Info(ctx); return err },
		func() (err error) { queues, err = from.Queues(ctx, vhost); return err },
		func() (err error) { policies, err = from.Policies(ctx, vhost); return err },
	); err != nil {
		return nil, err
	}
	return name.Users(queues, policies, info.Version), nil
}

// LadderUsers returns, for a plan, the queues that dead-letter into the ladder.
func (r *Runner) LadderUsers(ctx context.Context, vhost string, name topology.LadderName) ([]string, error) {
	return ladderUsers(ctx, r.client.View(), vhost, name)
}

// SecondWorkQueue is the refusal of several queues on one ladder.
func SecondWorkQueue(name topology.LadderName, queues []string) *Refusal {
	return &Refusal{
		fmt.Sprintf("Retry ladder %q can serve only one work queue", name),
		fmt.Sprintf("It would have %s. A ladder cannot tell whose message it holds, so each retry would reach the wrong queue too. Give each queue a ladder of its own.", Names(queues)),
	}
}

// crowdedLadder finds a policy that would put several queues on one ladder. Those that it names count before they exist.
func crowdedLadder(c topology.PolicyChange, s topology.Snapshot) topology.Problems {
	name, likely := topology.LadderAt(c.Policy.Settings()[topology.DeadLetterExchange])
	if c.Remove || !likely || !slices.ContainsFunc(s.Queues, func(q topology.Queue) bool { return name.Marks(q.Arguments) }) {
		return nil
	}
	queues, _ := topology.NamesOf(c.Policy.Pattern)
	queues = slices.DeleteFunc(append(queues, name.Users(s.Queues, c.On(s.Policies), s.Version)...), topology.IsScratch)
	slices.Sort(queues)
	if queues = slices.Compact(queues); len(queues) < 2 {
		return nil
	}
	refusal := SecondWorkQueue(name, queues)
	return topology.Problems{{Kind: topology.Harmful, Field: topology.DeadLetterExchange.Key(), Summary: refusal.Summary, Detail: refusal.Detail}}
}

// LadderOf returns the ladder that a dead-letter exchange is the entry of. It asks the broker only
// about a name that looks like one, and takes such a name for a ladder's while no exchange has it.
func LadderOf(ctx context.Context, from broker.Reader, vhost string, deadLetterExchange topology.Value) (topology.LadderName, bool, error) {
	name, ok := topology.LadderAt(deadLetterExchange)
	if !ok {
		return "", false, nil
	}
	x, err := from.Exchange(ctx, vhost, name.Entry())
	return name, errors.Is(err, broker.ErrNotFound) || name.Marks(x.Arguments), broker.IgnoreNotFound(err)
}

// OtherWorkQueues returns, for a plan, the other queues that dead-letter into the ladder or get its retries.
func (r *Runner) OtherWorkQueues(ctx context.Context, vhost string, name topology.LadderName, queue string) ([]string, error) {
	return otherWorkQueues(ctx, r.client.View(), vhost, name, queue)
}

func otherWorkQueues(ctx context.Context, from lister, vhost string, name topology.LadderName, queue string) ([]string, error) {
	others, err := ladderUsers(ctx, from, vhost, name)
	if err != nil {
		return nil, err
	}
	bindings, err := from.BindingsFrom(ctx, vhost, name.Return())
	others = append(others, LadderState{name: name, bindings: bindings}.Returns()...)
	slices.Sort(others)
	return slices.DeleteFunc(slices.Compact(others), func(other string) bool { return other == queue || topology.IsScratch(other) }), broker.IgnoreNotFound(err)
}

var errLadderTaken = errors.New("the ladder has a work queue")

// OnLadder runs apply, which gives the queue its declaration. If that dead-letters into a ladder,
// apply gets the return binding to make, and runs only if the ladder has no other work queue.
func (r *Runner) OnLadder(ctx context.Context, q topology.Queue, apply func(implied []topology.Binding) error) error {
	exchange := q.Arguments[topology.DeadLetterExchange.Argument()]
	if _, likely := topology.LadderAt(exchange); !likely {
		return apply(nil)
	}
	// The exchange tells what it is only once it exists.
	if err := r.RequireDeadLetterExchange(ctx, q.Vhost, q.Settings()); err != nil {
		return err
	}
	name, ok, err := LadderOf(ctx, r.client, q.Vhost, exchange)
	if err != nil {
		return err
	}
	if !ok {
		return apply(nil)
	}
	return r.asOnlyWorkQueue(ctx, q, name, func() error { return apply([]topology.Binding{name.ReturnBinding(q.Vhost, q.Name)}) })
}

// UnlessLadderTaken is OnLadder for a queue that leaves its bindings to other resources, and whose
// dead-letter exchange need not exist.
func (r *Runner) UnlessLadderTaken(ctx context.Context, q topology.Queue, apply func() error) error {
	name, likely := topology.LadderAt(q.Arguments[topology.DeadLetterExchange.Argument()])
	if !likely {
		return apply()
	}
	entry, err := r.client.Exchange(ctx, q.Vhost, name.Entry())
	if broker.IgnoreNotFound(err) != nil {
		return err
	}
	if !name.Marks(entry.Arguments) {
		return apply()
	}
	return r.asOnlyWorkQueue(ctx, q, name, apply)
}

func (r *Runner) asOnlyWorkQueue(ctx context.Context, q topology.Queue, name topology.LadderName, apply func() error) error {
	defer r.lockLadder(q.Vhost, name)()
	// This same apply may be destroying the queue that had the ladder.
	var others []string
	err := repeat(ctx, siblingTime, errLadderTaken, func() (err error) {
		if others, err = otherWorkQueues(ctx, r.client, q.Vhost, name, q.Name); len(others) > 0 {
			return errLadderTaken
		}
		return err
	})
	if len(others) > 0 {
		return SecondWorkQueue(name, append(others, q.Name))
	}
	if err != nil {
		return err
	}
	return apply()
}
