package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func (r *routeResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if m := tfkit.Get[routeModel](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		m.validate(&resp.Diagnostics)
	}
}

func (r *routeResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	config, m, prior := tfkit.Models[routeModel](ctx, req, diags)
	exists, proposed := !req.State.Raw.IsNull(), m
	if diags.HasError() {
		return
	}
	memory := routePrivate.Get(ctx, req.Private, diags)
	if exists && (!m.Queue.Equal(prior.Queue) || !m.Vhost.Equal(prior.Vhost)) {
		// For a replacement, Terraform asks again without the prior state.
		planQueueRemoval(ctx, r.Session, prior.key(), prior.ForceDestroy.ValueBool(), diags)
		own := append(prior.bindings(), memory.retired(prior.key())...)
		mayReturn.Set(ctx, resp.Private, m.Queue.IsUnknown() || m.Vhost.IsUnknown(), diags)
		if !prior.ForceDestroy.ValueBool() {
			planRouteRemoval(ctx, r.Session, prior.key(), own, !req.Plan.Raw.IsNull(), diags)
		}
		return
	}
	m.plan(config, prior)
	if !tfkit.Save(ctx, &resp.Plan, proposed, m, diags) || !r.Advising() {
		return
	}
	if exists {
		r.planQueueChange(ctx, m, prior, memory, diags)
	}
	if !m.pathKnown() {
		return
	}
	route := change.Route{Queue: m.queue(memory.Arguments), Path: m.path()}
	r.Planned.AddQueue(r.plannedQueue(ctx, route.Queue, exists, config.QueueType.IsNull()))
	r.Planned.Vhost(route.Queue.Vhost).Plan(routing.Change{Exchanges: []topology.Exchange{route.Path.NewExchange(route.Queue.Vhost)}, Bindings: route.Bindings()})
	r.planSharing(route, diags)
	if exists && !diags.HasError() {
		r.planPathChange(ctx, prior, route, diags)
	} else if !diags.HasError() {
		r.planExchange(ctx, route, diags)
	}
}

// plannedQueue completes a new queue as Create will, so that a policy which matches it can be checked.
// Whatever fails here is for Create to report: the vhost may be made by this same apply.
func (r *routeResource) plannedQueue(ctx context.Context, q topology.Queue, exists, typeUnset bool) topology.Queue {
	if exists {
		return q
	}
	info, err := r.Client.Info(ctx)
	if err != nil {
		return q
	}
	if typeUnset {
		q.Type, _ = typeFromVhost(ctx, r.Session, q)
	}
	q.Arguments = topology.KeepingArguments(q.Type, info.Version).With(q.Arguments)
	return q
}

func (r *routeResource) planQueueChange(ctx context.Context, m, prior routeModel, memory routeMemory, diags *diag.Diagnostics) {
	had := prior.queue(memory.Arguments)
	if len(had.Differences(m.queue(memory.Arguments))) == 0 {
		return
	}
	info, err := r.Client.Info(ctx)
	if tfkit.Failed(diags, path.Empty(), err, "check queue %q", had.Name) {
		return
	}
	want := m.redeclared(had, memory.Arguments, info.Version)
	tfkit.Report(diags, topology.CheckQueue(want, info.Version).AtLeast(topology.Harmful), topology.Harmful, routePath)
	if !diags.HasError() {
		planRebuild(ctx, r.Session, had, want, m.AllowRebuild.ValueBool() || m.AllowRebuild.IsUnknown() || isRebuilding(prior.Pending), routePath, diags)
	}
}

// planSharing compares the route with the others in this plan that name its exchange.
func (r *routeResource) planSharing(route change.Route, diags *diag.Diagnostics) {
	own := route.Path
	others := r.Planned.AddRoute(tfkit.Key{Vhost: route.Queue.Vhost, Name: route.Queue.Name}, own)
	for _, queue := range slices.Sorted(maps.Keys(others)) {
		ownKey, _ := own.RoutingKey.Text()
		switch otherKey, _ := others[queue].RoutingKey.Text(); {
		case others[queue].Type != own.Type:
			diags.AddAttributeError(path.Root("exchange_type"), fmt.Sprintf("Routes disagree on the type of exchange %q", own.Exchange), fmt.Sprintf(
				"The route into %q needs %s, and the route into %q needs %s. Give each a routing key, or an exchange of its own.", route.Queue.Name, own.Type, queue, others[queue].Type))
			return
		case own.Type == topology.Fanout && otherKey != ownKey:
			tfkit.Failed(diags, path.Root("routing_key"), change.SharedFanout(own.Exchange, route.Queue.Name, queue), "share the exchange")
			return
		}
	}
}

// planExchange only warns, since this same apply may remove or replace the exchange first.
func (r *routeResource) planExchange(ctx context.Context, route change.Route, diags *diag.Diagnostics) {
	x, err := r.Client.View().Exchange(ctx, route.Queue.Vhost, route.Path.Exchange)
	if tfkit.Failed(diags, path.Root("exchange"), broker.IgnoreNotFound(err), "read exchange %q", route.Path.Exchange) {
		return
	}
	if err == nil && x.Type != route.Path.Type {
		refusal := change.OtherExchangeType(x, route.Path.Type)
		diags.AddAttributeWarning(path.Root("exchange_type"), refusal.Summary, "If that still holds, apply will refuse. "+refusal.Detail)
	}
}

func (r *routeResource) planPathChange(ctx context.Context, prior routeModel, route change.Route, diags *diag.Diagnostics) {
	if tfkit.Failed(diags, path.Root("exchange_type"), r.Change.CheckPathChange(ctx, prior.path(), route), "check exchange %q", route.Path.Exchange) {
		return
	}
	if prior.path().Exchange != route.Path.Exchange {
		r.planExchange(ctx, route, diags)
	}
	if old := topology.Without(prior.bindings(), route.Bindings()); len(old) > 0 {
		diags.AddAttributeWarning(path.Root("exchange"), fmt.Sprintf("The route into %q keeps its old path for now", route.Queue.Name),
			fmt.Sprintf("The binding from %s keeps working for as long as a queue dead-letters through it. The first apply after that removes it.", old[0]))
	}
}

// planRouteRemoval warns of queues that dead-letter through the bindings and that this plan leaves doing so.
// A queue that is only updated leaves too late, after the destroy, unless the route is replaced with create_before_destroy.
func planRouteRemoval(ctx context.Context, s *tfkit.Session, queue tfkit.Key, bindings []topology.Binding, replaced bool, diags *diag.Diagnostics) {
	if !s.Advising() {
		return
	}
	names := func(exchange topology.Value) bool {
		return slices.ContainsFunc(bindings, func(b topology.Binding) bool { return exchange.Is(b.Source) })
	}
	staying := func(name string) bool {
		q, planned := s.Planned.Queue(tfkit.Key{Vhost: queue.Vhost, Name: name})
		return !planned || q != nil && (!replaced || names(q.Arguments[topology.DeadLetterExchange.Argument()]))
	}
	// The shared listing nominates, so that destroying many routes does not list the vhost for each.
	queues, err := s.Client.View().Queues(ctx, queue.Vhost)
	nominated := slices.ContainsFunc(queues, func(q topology.Queue) bool {
		exchange := q.Arguments[topology.DeadLetterExchange.Argument()]
		return (names(exchange) || !exchange.IsSet() && q.Policy != "") && staying(q.Name)
	})
	var users []string
	if nominated {
		users, err = s.Change.RouteUsers(ctx, bindings)
	}
	// A queue that dead-letters by policy leaves when the plan changes or destroys that policy.
	if len(users) > 0 && err == nil {
		var scene topology.Snapshot
		scene, err = s.Change.PolicyScene(ctx, queue.Vhost)
		policies, left := s.Policies.Over(queue.Vhost, scene.Policies, topology.Policy{}), map[string]bool{}
		for _, q := range scene.Queues {
			exchangeUnder := func(policies []topology.Policy) topology.Value {
				return topology.InForce(q, policies, scene.Version).Value(topology.DeadLetterExchange)
			}
			left[q.Name] = names(exchangeUnder(scene.Policies)) && !names(exchangeUnder(policies))
		}
		users = slices.DeleteFunc(users, func(name string) bool { return left[name] })
	}
	if users = slices.DeleteFunc(users, func(name string) bool { return !staying(name) }); len(users) > 0 {
		refusal := change.RouteInUse(queue.Name, users)
		diags.AddWarning(refusal.Summary, "If that still holds when its turn comes, apply will refuse. "+refusal.Detail)
	} else if broker.IgnoreNotFound(err) != nil {
		diags.AddWarning(fmt.Sprintf("Cannot tell whether queues dead-letter into %q", queue.Name), err.Error())
	}
}
