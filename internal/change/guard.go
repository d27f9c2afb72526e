package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// BusyError means that a queue could not be shown to be empty and without consumers.
type BusyError struct {
	Queue string
	broker.Totals
	Consumers int64
	// Cause is set where no count tells the story. It follows the queue's name in a sentence.
	Cause string
}

func (e *BusyError) Error() string {
	text := fmt.Sprintf("Queue %q ", e.Queue)
	switch {
	case e.Cause != "":
		return text + e.Cause
	case e.Messages == 0:
		return text + "still has " + Count(e.Consumers, "consumer")
	}
	text += "still holds " + Count(e.Messages, "message")
	var parts []string
	if e.Unacked > 0 {
		parts = append(parts, fmt.Sprintf("%d unacknowledged", e.Unacked))
	}
	if e.Held() > 0 {
		parts = append(parts, Count(e.Held(), "undelivered dead letter")+", or on 4.3 awaiting a delayed retry")
	}
	if len(parts) > 0 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	return text
}

// Refusal words the error for someone who wants to destroy the queue.
func (e *BusyError) Refusal() *Refusal {
	detail := "Destroying it could discard messages. Remove the cause"
	switch {
	case e.Cause != "":
	case e.Messages == 0:
		detail = "Destroying it would cut them off. Stop them"
	case e.Held() > 0:
		detail = "Destroying it would discard them. Repair its dead-letter route and drain it"
	default:
		detail = "Destroying it would discard them. Drain it"
	}
	return &Refusal{e.Error(), detail + ", or apply force_destroy = true first."}
}

// DeleteQueue deletes a queue, if it has no messages and no consumers or if force is set.
// It changes nothing until then, so a refusal, which is a *BusyError, leaves the queue working.
func (r *Runner) DeleteQueue(ctx context.Context, vhost, name string, force bool) error {
	if force {
		return r.client.DeleteQueue(ctx, vhost, name)
	}
	return r.deleteIdle(ctx, vhost, name, func() error { return nil })
}

// proofLife is how long the proof that a queue is idle may wait for another check before it is made again.
const proofLife = 50 * time.Millisecond

// deleteIdle is the guarded delete. also is a further check, which runs beside the guard's own.
func (r *Runner) deleteIdle(ctx context.Context, vhost, name string, also func() error) error {
	// A delete that got no answer is not sent again as it is: the checks are repeated first.
	for attempt := 0; ; attempt++ {
		var q topology.Queue
		var proved time.Time
		prove := func() (err error) {
			q, err = r.proveEmpty(ctx, vhost, name)
			proved = time.Now()
			return err
		}
		err := Together(also, prove)
		if err == nil && time.Since(proved) > proofLife {
			err = prove()
		}
		if err != nil {
			return broker.IgnoreNotFound(err)
		}
		switch err = r.client.DeleteCheckedQueue(ctx, q); {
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
	q, err := r.proveEmpty(ctx, vhost, name)
	if err != nil || q.Type != topology.Classic {
		return broker.IgnoreNotFound(err)
	}
	depth, err := r.client.QueueDepth(ctx, vhost, name)
	if noAMQP(err) {
		var stats broker.Stats
		stats, err = r.client.QueueStats(ctx, vhost, name)
		depth.Consumers = stats.Consumers
	}
	if depth.Consumers > 0 {
		return &BusyError{Queue: name, Consumers: depth.Consumers}
	}
	return broker.IgnoreNotFound(err)
}

func noAMQP(err error) bool {
	return errors.Is(err, broker.ErrNoAMQP) || errors.Is(err, broker.ErrDenied)
}

// proveEmpty shows that the queue holds no message. For the types that have no conditional
// delete, it also shows that there is no consumer.
func (r *Runner) proveEmpty(ctx context.Context, vhost, name string) (topology.Queue, error) {
	q, err := r.client.QueueWithTotals(ctx, vhost, name)
	switch {
	case err != nil:
	case q.Type == topology.Quorum:
		err = r.proveQuorumIdle(ctx, q.Queue, q.Totals == nil || q.Totals.Messages > 0)
	case q.Type != topology.Classic:
		err = r.proveStreamIdle(ctx, q.Queue)
	case q.Totals == nil:
		err = &BusyError{Queue: name, Cause: "does not report its message count; its node may be down"}
	case q.Totals.Messages > 0:
		err = &BusyError{Queue: name, Totals: *q.Totals}
	}
	return q.Queue, err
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
