package change

import (
	"context"
	"errors"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// DeleteQueue deletes a queue, if it has no messages and no consumers or if force is set.
// It changes nothing until then, so a refusal, which is a *BusyError, leaves the queue working.
func (r *Runner) DeleteQueue(ctx context.Context, vhost, name string, force bool) error {
	if force {
		return r.client.DeleteQueue(ctx, vhost, name)
	}
	return r.deleteIdle(ctx, vhost, name, func() error { return nil })
}

// proof records that a queue was shown to hold nothing.
type proof struct {
	topology.Queue
	at time.Time
	// position is where a quorum queue's log stood.
	position broker.LogPosition
}

const (
	// proofLife is how old a proof may be at the delete.
	proofLife = 50 * time.Millisecond
	// checkLife is the same for what is not known that exactly: other queues' use of this one, and a stream's counts.
	checkLife = time.Second
)

// renew proves again what was proved too long ago. A log that has not moved spares the wait for statistics.
func (r *Runner) renew(ctx context.Context, p proof) (proof, error) {
	if age := time.Since(p.at); age <= proofLife || p.Type == topology.Stream && age <= checkLife {
		return p, nil
	}
	if p.Type == topology.Quorum {
		if now, err := r.position(ctx, p.Queue); err != nil || now == p.position {
			p.at = time.Now()
			return p, err
		}
	}
	return r.proveEmpty(ctx, p.Vhost, p.Name)
}

// proveBeside proves the queue empty while also runs, and repeats whichever went stale waiting for the other.
func (r *Runner) proveBeside(ctx context.Context, vhost, name string, also func() error) (p proof, err error) {
	var checked time.Time
	err = Together(
		func() error {
			defer func() { checked = time.Now() }()
			return also()
		},
		func() (err error) { p, err = r.proveEmpty(ctx, vhost, name); return err },
	)
	if err == nil && time.Since(checked) > checkLife {
		err = also()
	}
	if err != nil {
		return p, err
	}
	return r.renew(ctx, p)
}

// deleteIdle is the guarded delete. also is a further check, which runs beside the guard's own.
func (r *Runner) deleteIdle(ctx context.Context, vhost, name string, also func() error) error {
	// A delete that got no answer is not sent again as it is: the checks are repeated first.
	for attempt := 0; ; attempt++ {
		p, err := r.proveBeside(ctx, vhost, name, also)
		if err != nil {
			return broker.IgnoreNotFound(err)
		}
		switch err = r.client.DeleteCheckedQueue(ctx, p.Queue); {
		case errors.Is(err, broker.ErrInUse):
			return &BusyError{Queue: name, Cause: "still has consumers"}
		case errors.Is(err, broker.ErrNotEmpty):
			return &BusyError{Queue: name, Cause: "still holds messages, which arrived just now"}
		case !errors.Is(err, broker.ErrUnavailable) || attempt >= r.client.MaxRetries():
			return err
		}
		if err := pause(ctx, 200*time.Millisecond<<min(attempt, 4)); err != nil {
			return err
		}
	}
}

// CheckIdle returns a *BusyError if DeleteQueue would, so that a change to several queues can be
// refused before the first is gone. Without AMQP it can miss a classic queue's newest consumer.
func (r *Runner) CheckIdle(ctx context.Context, vhost, name string) error {
	_, err := r.proveIdle(ctx, vhost, name)
	return broker.IgnoreNotFound(err)
}

func (r *Runner) proveIdle(ctx context.Context, vhost, name string) (proof, error) {
	p, err := r.proveEmpty(ctx, vhost, name)
	if err != nil || p.Type != topology.Classic {
		return p, err
	}
	depth, err := r.client.QueueDepth(ctx, vhost, name)
	if noAMQP(err) {
		var stats broker.Stats
		stats, err = r.client.QueueStats(ctx, vhost, name)
		depth.Consumers = stats.Consumers
	}
	if depth.Consumers > 0 {
		return p, &BusyError{Queue: name, Consumers: depth.Consumers}
	}
	return p, err
}

func noAMQP(err error) bool {
	return errors.Is(err, broker.ErrNoAMQP) || errors.Is(err, broker.ErrDenied)
}

// proveEmpty shows that the queue holds no message. For the types that have no conditional
// delete, it also shows that there is no consumer.
func (r *Runner) proveEmpty(ctx context.Context, vhost, name string) (proof, error) {
	q, err := r.client.QueueWithTotals(ctx, vhost, name)
	var position broker.LogPosition
	switch {
	case err != nil:
	case q.Type == topology.Quorum:
		position, err = r.proveQuorumIdle(ctx, q.Queue, q.Totals == nil || q.Totals.Messages > 0)
	case q.Type != topology.Classic:
		err = r.proveStreamIdle(ctx, q.Queue)
	case q.Totals == nil:
		err = &BusyError{Queue: name, Cause: "does not report its message count; its node may be down"}
	case q.Totals.Messages > 0:
		err = &BusyError{Queue: name, Totals: *q.Totals}
	}
	return proof{q.Queue, time.Now(), position}, err
}

// proveStreamIdle has only statistics to go by, so it waits until they are newer than the call.
func (r *Runner) proveStreamIdle(ctx context.Context, q topology.Queue) error {
	if err := pause(ctx, statsAge); err != nil {
		return err
	}
	stats, err := r.client.QueueStats(ctx, q.Vhost, q.Name)
	if err == nil && !stats.Known {
		return &BusyError{Queue: q.Name, Cause: "does not report its counts"}
	}
	// The broker gives no totals for a stream.
	if stats.Messages > 0 || stats.Consumers > 0 {
		return &BusyError{Queue: q.Name, Messages: stats.Messages, Ready: stats.Messages, Consumers: stats.Consumers}
	}
	return err
}

// checkCounts refuses unless both the sample and the newer totals are zero.
func (r *Runner) checkCounts(ctx context.Context, q topology.Queue, stats broker.Stats) error {
	now, err := r.client.QueueWithTotals(ctx, q.Vhost, q.Name)
	switch {
	case err != nil:
		return err
	case now.Totals == nil:
		return &BusyError{Queue: q.Name, Cause: "does not report its message count"}
	case now.Totals.Messages > 0 || stats.Consumers > 0:
		return &BusyError{Queue: q.Name, Totals: *now.Totals, Consumers: stats.Consumers}
	case stats.Messages > 0:
		return &BusyError{Queue: q.Name, Messages: stats.Messages, Ready: stats.Messages}
	}
	return nil
}

// inForce returns the settings in force on the queue under the vhost's present policies.
func (r *Runner) inForce(ctx context.Context, q topology.Queue) (topology.Effective, error) {
	info, err := r.client.Info(ctx)
	if err != nil {
		return topology.Effective{}, err
	}
	policies, err := r.client.Policies(ctx, q.Vhost)
	return topology.InForce(q, policies, info.Version), err
}

// mayHideMessages reports whether a quorum queue can have messages that its live counts leave out.
// It errs toward yes, since the broker breaks ties between policies its own way.
func (r *Runner) mayHideMessages(ctx context.Context, q topology.Queue) (bool, error) {
	// From 4.3 a consumer can have any quorum queue put a message aside for a delayed retry.
	if info, err := r.client.Info(ctx); err != nil || info.Version.AtLeast(4, 3) {
		return err == nil, err
	}
	if strategy := q.Settings()[topology.DeadLetterStrategy]; strategy.IsSet() || q.Policy == "" {
		return strategy.Is(topology.AtLeastOnce), nil
	}
	policies, err := r.client.Policies(ctx, q.Vhost)
	for _, p := range policies {
		if p.Name == q.Policy && p.Settings()[topology.DeadLetterStrategy].Is(topology.AtLeastOnce) {
			return true, nil
		}
	}
	return false, err
}
