package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// refreshRoute takes what the broker has. Whatever an apply must mend or clear away goes into pending.
func refreshRoute(ctx context.Context, s *tfkit.Session, m *routeModel, memory *routeMemory, o change.Observed) error {
	var work []string
	if o.Rebuilding {
		work = append(work, pendingRebuild)
	}
	if !o.Missing {
		m.refreshQueue(o.Queue)
		memory.Arguments = m.otherArguments(o.Queue)
	}
	if m.Exchange.IsNull() {
		p, found, err := findPath(ctx, s.Client.View(), o)
		if err != nil {
			return err
		}
		if found {
			m.setPath(p)
		}
	} else {
		x, err := s.Change.ObserveExchange(ctx, m.key().Vhost, m.Exchange.ValueString())
		switch {
		case errors.Is(err, broker.ErrNotFound):
			work = append(work, fmt.Sprintf("exchange %q is missing", m.Exchange.ValueString()))
		case err != nil:
			return err
		default:
			m.ExchangeType = types.StringValue(string(x.Type))
			for _, b := range topology.Without(m.bindings(), o.Bindings) {
				work = append(work, fmt.Sprintf("the binding from %s is missing", b))
			}
		}
	}

	old := topology.Without(memory.retired(m.key()), m.bindings())
	retired := topology.Among(old, o.Bindings)
	abandoned, err := s.Change.Abandoned(ctx, topology.Without(old, retired))
	if err != nil {
		return err
	}
	for _, b := range abandoned {
		work = append(work, fmt.Sprintf("the old exchange %q is left", b.Source))
	}
	memory.retire(append(abandoned, retired...))
	needed, err := s.Change.Needed(ctx, retired)
	for _, b := range topology.Without(retired, needed) {
		work = append(work, fmt.Sprintf("no queue uses the old binding from %s", b))
	}
	m.ID, m.Pending = types.StringValue(m.key().ID()), pendingValue(work)
	m.ForceDestroy, m.AllowRebuild = tfkit.OrFalse(m.ForceDestroy), tfkit.OrFalse(m.AllowRebuild)
	return err
}

const pendingQueue = "the queue is missing"

// keepAbandoned keeps a route whose queue is gone in the state while an exchange of its own is left,
// so that a destroy still removes that exchange.
func keepAbandoned(ctx context.Context, s *tfkit.Session, m routeModel, memory routeMemory, resp *resource.ReadResponse) {
	left, err := s.Change.Abandoned(ctx, append(m.bindings(), memory.retired(m.key())...))
	if !tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "read the route into %q", m.key().Name) && len(left) > 0 {
		m.Pending = types.StringValue(pendingQueue)
		tfkit.Set(ctx, &resp.State, m, &resp.Diagnostics)
	}
}

// findPath tells an imported route's path from its queue's bindings. Where they allow several, it
// prefers an exchange that a route made, and failing that leaves the choice to the configuration.
func findPath(ctx context.Context, from broker.Reader, o change.Observed) (topology.Path, bool, error) {
	bySource := map[string][]topology.Binding{}
	for _, b := range o.Bindings {
		bySource[b.Source] = append(bySource[b.Source], b)
	}
	var all, ours []topology.Path
	for name, bindings := range bySource {
		x, err := from.Exchange(ctx, bindings[0].Vhost, name)
		if broker.IgnoreNotFound(err) != nil {
			return topology.Path{}, false, err
		}
		if p, ok := topology.PathOf(x, bindings); ok {
			all = append(all, p)
			if x.Arguments[topology.ArgRouteExchange].IsSet() {
				ours = append(ours, p)
			}
		}
	}
	if len(ours) > 0 {
		all = ours
	}
	if len(all) != 1 {
		return topology.Path{}, false, nil
	}
	return all[0], true, nil
}
