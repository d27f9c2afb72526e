package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// PolicyGuard says what stops the change of a policy or an operator policy.
type PolicyGuard struct {
	// RefuseFrom is the mildest kind of problem that stops it: topology.Ignored for a policy that
	// must do all it says, topology.Harmful for one that must only not destroy messages or a queue.
	RefuseFrom topology.Kind
	// AllowOverlap lets it lose queues to a policy of higher priority, and take queues from one of lower.
	AllowOverlap bool
	// Force lets it drop messages that are already queued.
	Force bool
}

// CreatePolicy makes a policy. It never takes over one that exists.
func (r *Runner) CreatePolicy(ctx context.Context, p topology.Policy, g PolicyGuard) error {
	written := false
	err := r.changePolicy(ctx, topology.PolicyChange{Policy: p}, g, true, func() error {
		written = true
		return r.client.PutPolicy(ctx, p)
	})
	if err != nil && written && !refused(err) {
		return Undo(ctx, err, func(ctx context.Context) error { return r.DeletePolicy(ctx, p, PolicyGuard{}) })
	}
	return err
}

// UpdatePolicy replaces a policy in one step. It writes nothing if the broker has it already.
func (r *Runner) UpdatePolicy(ctx context.Context, p topology.Policy, g PolicyGuard) error {
	return r.changePolicy(ctx, topology.PolicyChange{Policy: p}, g, false, func() error { return r.client.PutPolicy(ctx, p) })
}

// DeletePolicy removes a policy, of which it needs the vhost, the name and Operator. One that is gone already is no error.
func (r *Runner) DeletePolicy(ctx context.Context, p topology.Policy, g PolicyGuard) error {
	remove := func() error { return r.client.DeletePolicy(ctx, p) }
	if g.Force {
		return remove()
	}
	return broker.IgnoreNotFound(r.changePolicy(ctx, topology.PolicyChange{Policy: p, Remove: true}, g, false, remove))
}

var errRival = errors.New("another policy is in the way")

// changePolicy checks and writes under one lock for the vhost, since each policy's safety rests on
// the others. Counting messages can take seconds, so that is done outside, and the rest again after it.
func (r *Runner) changePolicy(ctx context.Context, c topology.PolicyChange, g PolicyGuard, creating bool, write func() error) error {
	vhost := c.Policy.Vhost
	cleared := map[topology.Exposure]bool{}
	attempt := func(s topology.Snapshot) (open []topology.Exposure, err error) {
		defer r.Lock("policies", vhost, "")()
		if s.Policies, err = r.client.Policies(ctx, vhost); err != nil {
			return nil, err
		}
		if creating && slices.ContainsFunc(s.Policies, c.Policy.Is) {
			return nil, &ExistsError{c.Policy.Kind(), vhost, c.Policy.Name}
		}
		if !c.Remove {
			if c.Idle(s.Policies) {
				return nil, nil
			}
			if stops := append(topology.CheckPolicy(c.Policy, s.Version), g.conflicts(c, s)...).AtLeast(g.RefuseFrom); len(stops) > 0 {
				return nil, stops[0]
			}
		}
		if !g.Force {
			if open = slices.DeleteFunc(c.Exposures(s), func(e topology.Exposure) bool { return cleared[e] }); len(open) > 0 {
				return open, nil
			}
		}
		return nil, write()
	}
	for {
		s, err := r.queuesOf(ctx, vhost, r.client.Queues)
		if err != nil {
			return err
		}
		var open []topology.Exposure
		// Another resource of this apply may be about to take the rival off these queues.
		waitErr := repeat(ctx, siblingTime, errRival, func() error {
			open, err = attempt(s)
			if problem, ok := errors.AsType[topology.Problem](err); ok && problem.IsRivalry() {
				return errRival
			}
			return nil
		})
		if err = cmp.Or(err, waitErr); len(open) == 0 {
			return err
		}
		if err := r.refuseLosses(ctx, c, open); err != nil {
			return err
		}
		for _, e := range open {
			cleared[e] = true
		}
	}
}

func (r *Runner) queuesOf(ctx context.Context, vhost string, list func(context.Context, string) ([]topology.Queue, error)) (topology.Snapshot, error) {
	s := topology.Snapshot{Vhost: vhost}
	err := Together(
		func() error {
			info, err := r.client.Info(ctx)
			s.Version = info.Version
			return err
		},
		func() (err error) { s.Queues, err = list(ctx, vhost); return err },
	)
	return s, err
}

func (g PolicyGuard) conflicts(c topology.PolicyChange, s topology.Snapshot) topology.Problems {
	ps := crowdedLadder(c, s)
	for _, conflict := range c.Conflicts(s) {
		if conflict.Overlap && g.AllowOverlap {
			continue
		}
		if conflict.Overlap && g.RefuseFrom <= conflict.Kind {
			conflict.Detail += " If that is meant, set allow_overlap = true."
		}
		if len(conflict.Queues) > 0 {
			conflict.Detail += fmt.Sprintf("\n\nThis concerns %s: %s.", Count(int64(len(conflict.Queues)), "queue"), Names(conflict.Queues))
		}
		ps = append(ps, conflict.Problem)
	}
	return ps
}

// PolicyScene returns, for a plan, the version, the queues and the policies of a vhost.
// The snapshot is empty but for the version if the vhost is not there yet. Callers must not change its lists.
func (r *Runner) PolicyScene(ctx context.Context, vhost string) (topology.Snapshot, error) {
	s, err := r.scene(ctx, vhost, r.client.View())
	return s, broker.IgnoreNotFound(err)
}

// scene reads a vhost's version, queues and policies.
func (r *Runner) scene(ctx context.Context, vhost string, from lister) (topology.Snapshot, error) {
	var s topology.Snapshot
	var policies []topology.Policy
	err := Together(
		func() (err error) { s, err = r.queuesOf(ctx, vhost, from.Queues); return err },
		func() (err error) { policies, err = from.Policies(ctx, vhost); return err },
	)
	s.Policies = policies
	return s, err
}

// PreviewPolicy returns what a plan can tell of the change, apart from topology.CheckPolicy. It does
// not wait for counts. Problems from g.RefuseFrom up are those that apply is sure to refuse as things
// stand; all are Risky for a change that is forced, that writes nothing, or that is a removal.
func (r *Runner) PreviewPolicy(ctx context.Context, c topology.PolicyChange, g PolicyGuard, s topology.Snapshot) (topology.Problems, error) {
	ps := g.conflicts(c, s)
	if c.Idle(s.Policies) {
		for i := range ps {
			ps[i].Kind = topology.Risky
		}
		return ps, nil
	}
	// The plan may yet make a new dead-letter path, and has a check of its own for those.
	exposures := slices.DeleteFunc(c.Exposures(s), isRetargeting)
	counts, err := r.glanceAtBacklogs(ctx, s.Vhost, exposures)
	if err != nil {
		return ps, err
	}
	for _, loss := range losses(c, exposures, counts) {
		switch {
		case g.Force:
			loss.Kind, loss.Detail = topology.Risky, loss.effect+" force_destroy is set, so apply will go ahead all the same."
		case c.Remove || !loss.certain:
			loss.Kind, loss.Detail = topology.Risky, "If that still holds, apply will refuse. "+loss.Detail
		}
		ps = append(ps, loss.Problem)
	}
	return ps, nil
}

// ObservePolicy reads a policy for refresh, given its vhost, its name and Operator. It answers
// broker.ErrNotFound only after asking live, and again.
func (r *Runner) ObservePolicy(ctx context.Context, want topology.Policy) (topology.Policy, error) {
	find := func(from broker.Reader) (topology.Policy, error) {
		policies, err := from.Policies(ctx, want.Vhost)
		if err != nil {
			return want, err
		}
		if i := slices.IndexFunc(policies, want.Is); i >= 0 {
			return policies[i], nil
		}
		return want, fmt.Errorf("%s %q in vhost %q: %w", want.Kind(), want.Name, want.Vhost, broker.ErrNotFound)
	}
	p, err := find(r.client.View())
	if errors.Is(err, broker.ErrNotFound) {
		return broker.Await(ctx, broker.ClusterLag, func() (topology.Policy, error) { return find(r.client) })
	}
	return p, err
}
