package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func (r *Runner) lockLadder(vhost string, name topology.LadderName) (unlock func()) {
	return r.Lock("ladder", vhost, string(name))
}

// CreateLadder makes a ladder, or nothing. It takes over only what a creation that was killed has left.
func (r *Runner) CreateLadder(ctx context.Context, l topology.Ladder) error {
	defer r.lockLadder(l.Vhost, l.Name)()
	s, err := readLadder(ctx, r.client, l.Vhost, l.Name)
	if err != nil {
		return err
	}
	// The entry is made last, so nothing can have used a ladder that lacks it.
	if l.Name.Marks(s.exchanges[l.Name.Entry()].Arguments) {
		return &ExistsError{"retry ladder", l.Vhost, string(l.Name)}
	}
	for _, name := range s.QueueNames() {
		if q, exists := s.queues[name]; exists && !l.Name.Marks(q.Arguments) {
			return nameTaken(l.Name, "queue", name)
		}
	}
	if g := s.Gap(l); len(g.foreign) > 0 {
		return nameTaken(l.Name, "exchange", g.foreign[0])
	}
	if err = r.converge(ctx, s, l, false); err == nil || s.exists() {
		return err
	}
	return Undo(ctx, err, func(ctx context.Context) error {
		made, err := readLadder(ctx, r.client, l.Vhost, l.Name)
		if err != nil {
			return broker.IgnoreNotFound(err)
		}
		ours := slices.DeleteFunc(made.QueueNames(), func(name string) bool { return !l.Name.Marks(made.queues[name].Arguments) })
		if err := Each(ours, func(name string) error { return r.DeleteQueue(ctx, l.Vhost, name, false) }); err != nil {
			return err
		}
		return r.deleteExchanges(ctx, l.Vhost, made.ownExchanges())
	})
}

func nameTaken(ladder topology.LadderName, kind, name string) *Refusal {
	return &Refusal{
		fmt.Sprintf("The %s %q is not part of retry ladder %q", kind, name, ladder),
		fmt.Sprintf("The ladder needs that name, and takes over nothing that it did not make. Delete the %s, or give the ladder another name.", kind),
	}
}

// UpdateLadder brings whatever the broker has of a ladder to the declaration. Waiting messages stay in
// their rungs and keep their deadlines, so an old rung is removed only once it has drained.
// carryMessages allows the rebuild of a queue that holds some.
func (r *Runner) UpdateLadder(ctx context.Context, l topology.Ladder, carryMessages bool) error {
	defer r.lockLadder(l.Vhost, l.Name)()
	s, err := readLadder(ctx, r.client, l.Vhost, l.Name)
	if err != nil {
		return err
	}
	return r.converge(ctx, s, l, carryMessages)
}

func (r *Runner) converge(ctx context.Context, s LadderState, l topology.Ladder, carryMessages bool) error {
	g := s.Gap(l)
	if len(g.foreign) > 0 {
		return nameTaken(l.Name, "exchange", g.foreign[0])
	}
	if len(g.Rebuilds) > 0 {
		err := r.rebuildAll(ctx, g.Rebuilds, carryMessages)
		if err == nil {
			s, err = readLadder(ctx, r.client, l.Vhost, l.Name)
		}
		if err != nil {
			return err
		}
		g = s.Gap(l)
	}
	if err := r.build(ctx, l.Name, g.missing); err != nil {
		return err
	}
	if err := r.Unbind(ctx, g.stale); err != nil {
		return err
	}
	if len(g.draining) > 0 {
		err := r.retireRungs(ctx, l.Vhost, g.draining)
		if err == nil {
			s, err = readLadder(ctx, r.client, l.Vhost, l.Name)
		}
		if err != nil {
			return err
		}
	}
	return r.deleteExchanges(ctx, l.Vhost, s.Gap(l).spare)
}

// rebuildAll asks about every queue before it changes the first. A rung's messages may move to
// parking meanwhile, which is why the parking queue goes first, alone.
func (r *Runner) rebuildAll(ctx context.Context, queues []Redeclaration, carryMessages bool) error {
	if err := Each(queues, func(q Redeclaration) error {
		if q.Unfinished {
			return nil
		}
		_, err := r.PreviewRebuild(ctx, q.Want, carryMessages)
		return err
	}); err != nil {
		return err
	}
	rebuild := func(q Redeclaration) error { return r.Rebuild(ctx, q.Want, carryMessages) }
	if err := rebuild(queues[0]); err != nil {
		return err
	}
	return Each(queues[1:], rebuild)
}

// build opens every way out of a queue before any way into it.
func (r *Runner) build(ctx context.Context, name topology.LadderName, missing topology.Layout) error {
	var inner, entry []func() error
	for _, q := range missing.Queues {
		inner = append(inner, func() error { return r.client.DeclareQueue(ctx, q) })
	}
	for _, x := range missing.Exchanges {
		if declare := func() error { return r.client.DeclareExchange(ctx, x) }; x.Name == name.Entry() {
			entry = append(entry, declare)
		} else {
			inner = append(inner, declare)
		}
	}
	steps := slices.DeleteFunc(slices.Clone(missing.Bindings), func(b topology.Binding) bool { _, ok := name.StepOf(b); return !ok })
	if err := Together(inner...); err != nil {
		return err
	}
	if err := r.Bind(ctx, topology.Without(missing.Bindings, steps)); err != nil {
		return err
	}
	if err := Together(entry...); err != nil {
		return err
	}
	return r.Bind(ctx, steps)
}

// retireRungs deletes those of the unbound rungs that are empty.
func (r *Runner) retireRungs(ctx context.Context, vhost string, rungs []topology.Rung) error {
	if err := pause(ctx, inFlightTime); err != nil {
		return err
	}
	return Each(rungs, func(rung topology.Rung) error {
		err := r.DeleteQueue(ctx, vhost, rung.Name(), false)
		if busy, ok := errors.AsType[*BusyError](err); ok {
			r.logf(ctx, "%s, so it stays until it has drained", busy)
			return nil
		}
		return err
	})
}

func (r *Runner) deleteExchanges(ctx context.Context, vhost string, names []string) error {
	return Each(names, func(name string) error { return r.client.DeleteExchange(ctx, vhost, name) })
}

// LadderInUse is the refusal to remove a ladder that queues dead-letter into.
func LadderInUse(name topology.LadderName, users []string) *Refusal {
	return &Refusal{
		fmt.Sprintf("Retry ladder %q is still in use", name),
		fmt.Sprintf("The dead letters of %s would be dropped. Point dead_letter elsewhere and apply that with the ladder still in the configuration, "+
			"since Terraform destroys a resource before it updates those that referred to it. Or apply force_destroy = true first. "+
			"To rename a ladder, use create_before_destroy.", Names(users)),
	}
}

// RemoveLadder deletes a ladder. Unless force is set, it deletes nothing while a queue dead-letters
// into it or one of its own queues is in use.
func (r *Runner) RemoveLadder(ctx context.Context, vhost string, name topology.LadderName, force bool) error {
	defer r.lockLadder(vhost, name)()
	s, err := readLadder(ctx, r.client, vhost, name)
	if err != nil {
		return broker.IgnoreNotFound(err)
	}
	var queues []string
	for _, queue := range s.QueueNames() {
		if scratch := topology.ScratchFor(queue); s.rebuilding[queue] {
			queues = append(queues, scratch.Backlog, scratch.Traffic)
		}
		queues = append(queues, queue)
	}
	remove := func(queue string) error { return r.DeleteQueue(ctx, vhost, queue, true) }
	if !force {
		users, err := ladderUsers(ctx, r.client, vhost, name)
		if users = slices.DeleteFunc(users, func(q string) bool { return slices.Contains(queues, q) }); len(users) > 0 {
			return LadderInUse(name, users)
		}
		if err == nil {
			remove, err = r.checkAllIdle(ctx, vhost, queues)
		}
		if err != nil {
			return err
		}
	}
	// Parking goes last, since a rung's messages can still end up there.
	if err := Each(queues[:len(queues)-1], remove); err != nil {
		return err
	}
	if err := remove(name.Parking()); err != nil {
		return err
	}
	for queue := range s.rebuilding {
		if err := r.removeScratch(ctx, vhost, topology.ScratchFor(queue), force); err != nil {
			return err
		}
	}
	return r.deleteExchanges(ctx, vhost, s.ownExchanges())
}

// checkAllIdle checks every queue, and returns a guarded delete for them that need not wait for statistics again.
func (r *Runner) checkAllIdle(ctx context.Context, vhost string, names []string) (remove func(string) error, err error) {
	var proofs sync.Map
	err = Each(names, func(name string) error {
		p, err := r.proveIdle(ctx, vhost, name)
		if err == nil {
			proofs.Store(name, p)
		}
		return broker.IgnoreNotFound(err)
	})
	return func(name string) error {
		if stored, ok := proofs.Load(name); ok {
			if p, err := r.renew(ctx, stored.(proof)); err == nil && r.client.DeleteCheckedQueue(ctx, p.Queue) == nil {
				return nil
			}
		}
		return r.DeleteQueue(ctx, vhost, name, false)
	}, err
}
