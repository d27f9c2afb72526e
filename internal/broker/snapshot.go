package broker

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Snapshot reads a whole vhost, in the same few requests whatever its size.
// Callers share its lists and must not change them.
func (c *Client) Snapshot(ctx context.Context, vhost string) (topology.Snapshot, error) {
	s := topology.Snapshot{Vhost: vhost}
	info, err := c.Info(ctx)
	if err != nil {
		return s, err
	}
	s.Version = info.Version
	var group errgroup.Group
	group.Go(func() (err error) { s.Queues, err = c.Queues(ctx, vhost); return err })
	group.Go(func() (err error) { s.Exchanges, err = c.Exchanges(ctx, vhost); return err })
	group.Go(func() (err error) { s.Bindings, err = c.Bindings(ctx, vhost); return err })
	group.Go(func() (err error) { s.Policies, err = c.Policies(ctx, vhost); return err })
	err = group.Wait()
	return s, err
}

// Answer looks up what a routing model needs. A vhost that does not exist yet reads as a new one.
func (v *View) Answer(ctx context.Context, vhost string, need routing.Need) (topology.Snapshot, error) {
	info, err := v.Info(ctx)
	s := topology.Snapshot{Vhost: vhost, Version: info.Version}
	if err != nil || need.Kind != routing.NeedPolicies && len(topology.CheckReference("", need.Name).AtLeast(topology.Harmful)) > 0 {
		return s, err // No URL leads to such a name.
	}
	switch need.Kind {
	case routing.NeedPolicies:
		s.Policies, err = v.Policies(ctx, vhost)
	case routing.NeedQueue:
		var q topology.Queue
		if q, err = v.Queue(ctx, vhost, need.Name); err == nil {
			s.Queues = []topology.Queue{q}
		}
	case routing.NeedExchange:
		x, builtIn := topology.BuiltInExchange(need.Name)
		if !builtIn {
			x, err = v.Exchange(ctx, vhost, need.Name)
		}
		if err == nil {
			s.Exchanges = []topology.Exchange{x}
		}
	case routing.NeedBindingsFrom:
		s.Bindings, err = v.BindingsFrom(ctx, vhost, need.Name)
	case routing.NeedBindingsTo:
		s.Bindings, err = v.BindingsToQueue(ctx, vhost, need.Name)
	}
	return s, IgnoreNotFound(err)
}
