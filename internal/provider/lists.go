package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func (p *rabbitmqProvider) ListResources(context.Context) []func() list.ListResource {
	return []func() list.ListResource{
		ttlQueueList.New, routeList.New, ttlPolicyList.New,
		queueList.New, policyList.New, operatorPolicyList.New, exchangeList.New, bindingList.New,
	}
}

var ttlQueueList = tfkit.List[topology.BoundQueue, ttlQueueModel]{
	Name: "ttl_queue", Description: "The classic and quorum queues of a vhost, each with its bindings, apart from those of dead-letter routes.",
	Find: fromInventory(func(inv topology.Inventory, diags *diag.Diagnostics) []topology.BoundQueue {
		warnOfOmitted(diags, inv.Omitted, false)
		warnOfOthers(diags, "queue", "rabbitmq_queue", "They are streams, are auto-delete, or have arguments that the broker ignores.",
			inv.Queues, func(q topology.Queue) string { return q.Name })
		return inv.TTLQueues
	}),
	Fill: func(ctx context.Context, c tfkit.Call, q topology.BoundQueue, m *ttlQueueModel) (string, error) {
		m.Vhost, m.Name = types.StringValue(q.Vhost), types.StringValue(q.Name)
		returns, work, err := observeReturns(ctx, c.Session, q.Queue, nil, q.Bindings)
		m.refresh(change.Observed{Queue: q.Queue, Bindings: topology.Without(q.Bindings, returns)}, true, work)
		return q.Name, err
	},
}

var routeList = tfkit.List[topology.BoundQueue, routeModel]{
	Name: "dead_letter_route", Description: "The dead-letter routes of a vhost: queues that are bound only to a dead-letter exchange, and dead-letter nowhere themselves.",
	Find: fromInventory(func(inv topology.Inventory, _ *diag.Diagnostics) []topology.BoundQueue { return inv.Routes }),
	Fill: func(ctx context.Context, c tfkit.Call, q topology.BoundQueue, m *routeModel) (string, error) {
		m.Vhost, m.Queue = types.StringValue(q.Vhost), types.StringValue(q.Name)
		m.setPath(q.Path)
		return q.Name, refreshRoute(ctx, c.Session, m, &routeMemory{}, change.Observed{Queue: q.Queue, Bindings: q.Bindings})
	},
}

var ttlPolicyList = tfkit.List[topology.Policy, ttlPolicyModel]{
	Name: "ttl_policy", Description: "The policies of a vhost that hold only time-to-live, length and dead-letter settings.",
	Find: fromInventory(func(inv topology.Inventory, diags *diag.Diagnostics) []topology.Policy {
		name := func(p topology.Policy) string { return p.Name }
		warnOfOthers(diags, "policy", "rabbitmq_policy", "They have other keys, apply to exchanges, or hold a value that rabbitmq_ttl_policy refuses.", inv.Policies, name)
		warnOfOthers(diags, "operator policy", "rabbitmq_operator_policy", "Only an administrator can write them.", inv.OperatorPolicies, name)
		return inv.TTLPolicies
	}),
	Fill: func(_ context.Context, _ tfkit.Call, p topology.Policy, m *ttlPolicyModel) (string, error) {
		m.Vhost, m.Name = types.StringValue(p.Vhost), types.StringValue(p.Name)
		m.refresh(p)
		return p.Name, nil
	},
}

var queueList = tfkit.List[topology.Queue, plainQueueModel]{
	Name: "queue", Description: "The queues of a vhost that `rabbitmq_ttl_queue` cannot describe: streams, auto-delete queues, and those with arguments that the broker ignores.",
	Find: fromInventory(func(inv topology.Inventory, _ *diag.Diagnostics) []topology.Queue { return inv.Queues }),
	Fill: func(ctx context.Context, c tfkit.Call, q topology.Queue, m *plainQueueModel) (string, error) {
		return m.readAs(q.Vhost, q.Name, func() error { return m.Read(ctx, c, c.Client.View()) })
	},
}

var policyList = tfkit.List[topology.Policy, plainPolicyModel[ordinaryRank]]{
	Name: "policy", Description: "The policies of a vhost that `rabbitmq_ttl_policy` cannot describe.",
	Find: fromInventory(func(inv topology.Inventory, _ *diag.Diagnostics) []topology.Policy { return inv.Policies }),
	Fill: fillPolicy[ordinaryRank],
}

var operatorPolicyList = tfkit.List[topology.Policy, plainPolicyModel[operatorRank]]{
	Name: "operator_policy", Description: "The operator policies of a vhost.",
	Find: fromInventory(func(inv topology.Inventory, _ *diag.Diagnostics) []topology.Policy { return inv.OperatorPolicies }),
	Fill: fillPolicy[operatorRank],
}

func fillPolicy[R policyRank](ctx context.Context, c tfkit.Call, p topology.Policy, m *plainPolicyModel[R]) (string, error) {
	return m.readAs(p.Vhost, p.Name, func() error { return m.Read(ctx, c, c.Client.View()) })
}

var exchangeList = tfkit.List[topology.Exchange, exchangeModel]{
	Name: "exchange", Description: "The exchanges of a vhost, apart from the broker's own and those that a `rabbitmq_dead_letter_route` made.",
	Find: fromInventory(func(inv topology.Inventory, diags *diag.Diagnostics) []topology.Exchange {
		warnOfOmitted(diags, inv.Omitted, true)
		return inv.Exchanges
	}),
	Fill: func(ctx context.Context, c tfkit.Call, x topology.Exchange, m *exchangeModel) (string, error) {
		return m.readAs(x.Vhost, x.Name, func() error { return m.Read(ctx, c, c.Client.View()) })
	},
}

var bindingList = tfkit.List[topology.Binding, plainBindingModel]{
	Name: "binding", Description: "The bindings of a vhost that no listed `rabbitmq_ttl_queue` or `rabbitmq_dead_letter_route` owns: those to exchanges, and those to a listed `rabbitmq_queue`.",
	Find: fromInventory(func(inv topology.Inventory, _ *diag.Diagnostics) []topology.Binding { return inv.Bindings }),
	Fill: func(_ context.Context, _ tfkit.Call, b topology.Binding, m *plainBindingModel) (string, error) {
		m.refresh(b)
		m.ID = m.ImportID()
		return fmt.Sprintf("%q from %s", b.Destination, b), nil
	},
}

// readAs fills the model as an import does.
func (m *namedModel) readAs(vhost, name string, read func() error) (string, error) {
	m.Vhost, m.Name = types.StringValue(vhost), types.StringValue(name)
	err := read()
	m.ID = m.ImportID()
	return name, err
}

// fromInventory makes a list's Find of its share of the vhost. Every list divides the whole vhost, so they agree on who owns what.
func fromInventory[T any](share func(topology.Inventory, *diag.Diagnostics) []T) func(context.Context, tfkit.Call, string) ([]T, error) {
	return func(ctx context.Context, c tfkit.Call, vhost string) ([]T, error) {
		s, err := c.Client.Snapshot(ctx, vhost)
		if errors.Is(err, broker.ErrNotFound) {
			err = &change.Refusal{Summary: fmt.Sprintf("Vhost %q does not exist", vhost), Detail: "Check its name, and that the user has permissions on it."}
		}
		if err != nil {
			return nil, err
		}
		return share(topology.TakeInventory(s), c.Diags), nil
	}
}

// warnOfOthers names the objects that a list leaves to another type.
func warnOfOthers[T any](diags *diag.Diagnostics, noun, owner, cause string, objects []T, name func(T) string) {
	if len(objects) == 0 {
		return
	}
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = name(object)
	}
	diags.AddWarning(fmt.Sprintf("Not every %s is in this list", noun), fmt.Sprintf("%s: %s A list of %s has them.", change.Names(names), cause, owner))
}

func warnOfOmitted(diags *diag.Diagnostics, omitted []topology.Omission, exchanges bool) {
	noun, byCause := "queue", map[string][]string{}
	if exchanges {
		noun = "exchange"
	}
	for _, o := range omitted {
		if o.Exchange == exchanges {
			byCause[o.Cause] = append(byCause[o.Cause], o.Name)
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		names := byCause[cause]
		diags.AddWarning(fmt.Sprintf("No list has %s, nor the bindings to them", change.Count(int64(len(names)), noun)), change.Names(names)+": "+cause)
	}
}
