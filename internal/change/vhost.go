package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// RootVhost is the vhost that a broker starts with.
const RootVhost = "/"

// CreateVhost makes a vhost. Of those that exist, it accepts only the broker's own.
func (r *Runner) CreateVhost(ctx context.Context, v topology.Vhost) error {
	defer r.Lock("vhost", v.Name, "")()
	exists, err := broker.Found(r.client.Vhost(ctx, v.Name))
	switch {
	case err != nil:
		return err
	case exists && v.Name == RootVhost:
		return r.UpdateVhost(ctx, v)
	case exists:
		return &ExistsError{Kind: "vhost", Name: v.Name}
	}
	if err = r.putNewVhost(ctx, v); err != nil && !errors.Is(err, broker.ErrDenied) {
		return Undo(ctx, err, func(ctx context.Context) error { return r.DeleteVhost(ctx, v.Name, false) })
	}
	return err
}

// putNewVhost also turns off tracing, which the broker keeps for the name of a vhost that was deleted.
func (r *Runner) putNewVhost(ctx context.Context, v topology.Vhost) error {
	if err := r.client.PutVhost(ctx, topology.Vhost{}, v); err != nil {
		return err
	}
	made, err := r.client.Vhost(ctx, v.Name)
	if err != nil || made.Tracing == v.Tracing {
		return broker.IgnoreNotFound(err)
	}
	return r.UpdateVhost(ctx, v)
}

// UpdateVhost changes a vhost's settings. Its tags stay, and so does its default queue type unless v has one.
func (r *Runner) UpdateVhost(ctx context.Context, v topology.Vhost) error {
	had, err := r.client.Vhost(ctx, v.Name)
	if err != nil {
		return err
	}
	v.Tags, v.DefaultQueueType = had.Tags, cmp.Or(v.DefaultQueueType, had.DefaultQueueType)
	return r.client.PutVhost(ctx, had, v)
}

// DeleteVhost deletes a vhost, if none of its queues holds a message or if force is set.
func (r *Runner) DeleteVhost(ctx context.Context, name string, force bool) error {
	if force {
		return r.client.DeleteVhost(ctx, name)
	}
	// A delete that got no answer is not sent again as it is: the checks are repeated first.
	for attempt := 0; ; attempt++ {
		err := r.proveVhostEmpty(ctx, name)
		if busy, ok := errors.AsType[*BusyError](err); ok {
			return VhostInUse(name, busy)
		}
		if err != nil {
			return err
		}
		if err = r.client.DeleteCheckedVhost(ctx, name); !errors.Is(err, broker.ErrUnavailable) || attempt >= r.client.MaxRetries() {
			return err
		}
	}
}

// VhostInUse is the refusal to destroy a vhost for one of its queues.
func VhostInUse(name string, busy *BusyError) *Refusal {
	return &Refusal{fmt.Sprintf("Vhost %q is in use", name), busy.Error() + ". Destroying the vhost would discard its queues. Drain them, or apply force_destroy = true first."}
}

// proveVhostEmpty takes the slowest proofs first, and ends on a listing that shows no queue left unproved.
func (r *Runner) proveVhostEmpty(ctx context.Context, vhost string) error {
	proved := map[string]bool{}
	for {
		queues, err := r.client.QueuesWithTotals(ctx, vhost)
		if err != nil {
			return broker.IgnoreNotFound(err)
		}
		var streams, quorum []string
		for _, q := range queues {
			switch {
			case q.Type == topology.Classic && q.Totals == nil:
				return &BusyError{Queue: q.Name, Cause: "does not report its message count; its node may be down"}
			case q.Type == topology.Classic && q.Totals.Messages > 0:
				return &BusyError{Queue: q.Name, Totals: *q.Totals}
			case q.Type == topology.Classic || proved[q.Name]:
			case q.Type == topology.Quorum:
				quorum = append(quorum, q.Name)
			default:
				streams = append(streams, q.Name)
			}
			proved[q.Name] = true
		}
		if len(streams)+len(quorum) == 0 {
			return nil
		}
		for _, names := range [][]string{streams, quorum} {
			err := Each(names, func(name string) error { return r.CheckIdle(ctx, vhost, name) })
			if errors.Is(err, broker.ErrDenied) {
				return &Refusal{fmt.Sprintf("Vhost %q cannot be shown to be empty", vhost),
					"The provider's user may not read its queues. Give that user permissions on it, or apply force_destroy = true first."}
			}
			if err != nil {
				return err
			}
		}
	}
}
