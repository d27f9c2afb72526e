package broker

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Reader looks up single objects. A Client does so live, and a View cheaply.
type Reader interface {
	Info(ctx context.Context) (Info, error)
	Queue(ctx context.Context, vhost, name string) (topology.Queue, error)
	Exchange(ctx context.Context, vhost, name string) (topology.Exchange, error)
	BindingsToQueue(ctx context.Context, vhost, queue string) ([]topology.Binding, error)
	BindingsToExchange(ctx context.Context, vhost, exchange string) ([]topology.Binding, error)
	BindingsFrom(ctx context.Context, vhost, exchange string) ([]topology.Binding, error)
	Policies(ctx context.Context, vhost string) ([]topology.Policy, error)
}

// View serves refresh and plan. It asks for each object once, and for one listing of the vhost
// when enough objects have been asked for. After the client's first write it reads live.
// No safety decision may rest on it. Callers share its results and must not change them.
type View struct {
	client *Client

	queues     index[topology.Queue]
	totals     index[QueueState]
	stats      index[Stats]
	exchanges  index[topology.Exchange]
	toQueue    index[[]topology.Binding]
	toExchange index[[]topology.Binding]
	from       index[[]topology.Binding]

	vhosts           index[topology.Vhost]
	users            index[topology.User]
	permissions      index[topology.Permissions]
	topicPermissions index[[]topology.TopicPermission]
	parameters       index[topology.Parameter]

	bindingReads sync.Map

	queueLists    memo[string, []topology.Queue]
	exchangeLists memo[string, []topology.Exchange]
	bindingLists  memo[string, []topology.Binding]
	policyLists   memo[string, []topology.Policy]
}

// View returns the client's view.
func (c *Client) View() *View { return &c.view }

const (
	// singleReads is how many objects of a kind are always read one by one.
	singleReads = 4
	// entriesPerRead is how many entries of a listing cost the broker as much as one single read.
	entriesPerRead = 40
	// scansPerListing is how many reads of bindings cost as much as their listing, whatever its size:
	// RabbitMQ 4.2 scans all bindings for each.
	scansPerListing = 48
)

// index looks up one kind of object by vhost and name.
type index[V any] struct {
	asked  sync.Map // By vhost, an *atomic.Int64.
	single memo[[2]string, V]
	listed memo[string, map[string]V]
}

type source[V any] struct {
	one func(ctx context.Context, vhost, name string) (V, error)
	all func(ctx context.Context, vhost string) (map[string]V, error)
	// absentIsEmpty is for lists of bindings, which exist for any name.
	absentIsEmpty bool
	// scans, for bindings, counts the reads of every kind, since one listing serves them all.
	scans *sync.Map
}

func (ix *index[V]) get(ctx context.Context, c *Client, vhost, name string, src source[V]) (V, error) {
	var zero V
	if c.HasWritten() {
		return src.one(ctx, vhost, name)
	}
	if ix.single.has([2]string{vhost, name}) {
		return ix.single.get(ctx, [2]string{vhost, name}, nil)
	}
	counter, _ := cmp.Or(src.scans, &ix.asked).LoadOrStore(vhost, new(atomic.Int64))
	if asked := int(counter.(*atomic.Int64).Add(1)); asked > singleReads {
		info, err := c.Info(ctx)
		if err != nil {
			return zero, err
		}
		if asked*entriesPerRead >= info.Queues || src.scans != nil && asked >= scansPerListing {
			all, err := ix.listed.get(ctx, vhost, func(ctx context.Context) (map[string]V, error) { return src.all(ctx, vhost) })
			found, ok := all[name]
			if err == nil && !ok && !src.absentIsEmpty {
				err = fmt.Errorf("%q in vhost %q: %w", name, vhost, ErrNotFound)
			}
			return found, err
		}
	}
	return ix.single.get(ctx, [2]string{vhost, name}, func(ctx context.Context) (V, error) { return src.one(ctx, vhost, name) })
}

func byName[V any](list func(context.Context, string) ([]V, error), name func(V) string) func(context.Context, string) (map[string]V, error) {
	return func(ctx context.Context, vhost string) (map[string]V, error) {
		items, err := list(ctx, vhost)
		all := make(map[string]V, len(items))
		for _, item := range items {
			all[name(item)] = item
		}
		return all, err
	}
}

func cached[V any](ctx context.Context, c *Client, m *memo[string, V], vhost string, fetch func(context.Context, string) (V, error)) (V, error) {
	if c.HasWritten() {
		return fetch(ctx, vhost)
	}
	return m.get(ctx, vhost, func(ctx context.Context) (V, error) { return fetch(ctx, vhost) })
}

// Info is Client.Info.
func (v *View) Info(ctx context.Context) (Info, error) { return v.client.Info(ctx) }

// Queue is Client.Queue.
func (v *View) Queue(ctx context.Context, vhost, name string) (topology.Queue, error) {
	return v.queues.get(ctx, v.client, vhost, name, source[topology.Queue]{
		one: v.client.Queue, all: byName(v.Queues, func(q topology.Queue) string { return q.Name }),
	})
}

// Queues is Client.Queues.
func (v *View) Queues(ctx context.Context, vhost string) ([]topology.Queue, error) {
	return cached(ctx, v.client, &v.queueLists, vhost, v.client.Queues)
}

// QueueWithTotals is Client.QueueWithTotals.
func (v *View) QueueWithTotals(ctx context.Context, vhost, name string) (QueueState, error) {
	return v.totals.get(ctx, v.client, vhost, name, source[QueueState]{
		one: v.client.QueueWithTotals, all: byName(v.client.QueuesWithTotals, func(q QueueState) string { return q.Name }),
	})
}

// QueueStats is Client.QueueStats.
func (v *View) QueueStats(ctx context.Context, vhost, name string) (Stats, error) {
	return v.stats.get(ctx, v.client, vhost, name, source[Stats]{one: v.client.QueueStats, all: v.client.AllQueueStats})
}

// Exchange is Client.Exchange.
func (v *View) Exchange(ctx context.Context, vhost, name string) (topology.Exchange, error) {
	return v.exchanges.get(ctx, v.client, vhost, name, source[topology.Exchange]{
		one: v.client.Exchange, all: byName(v.Exchanges, func(x topology.Exchange) string { return x.Name }),
	})
}

// Exchanges is Client.Exchanges.
func (v *View) Exchanges(ctx context.Context, vhost string) ([]topology.Exchange, error) {
	return cached(ctx, v.client, &v.exchangeLists, vhost, v.client.Exchanges)
}

// Policies is Client.Policies.
func (v *View) Policies(ctx context.Context, vhost string) ([]topology.Policy, error) {
	return cached(ctx, v.client, &v.policyLists, vhost, v.client.Policies)
}

// BindingsToQueue is Client.BindingsToQueue.
func (v *View) BindingsToQueue(ctx context.Context, vhost, queue string) ([]topology.Binding, error) {
	return v.toQueue.get(ctx, v.client, vhost, queue,
		v.bindingSource(v.client.BindingsToQueue, func(b topology.Binding) (string, bool) { return b.Destination, !b.ToExchange }))
}

// BindingsToExchange is Client.BindingsToExchange.
func (v *View) BindingsToExchange(ctx context.Context, vhost, exchange string) ([]topology.Binding, error) {
	return v.toExchange.get(ctx, v.client, vhost, exchange,
		v.bindingSource(v.client.BindingsToExchange, func(b topology.Binding) (string, bool) { return b.Destination, b.ToExchange }))
}

// BindingsFrom is Client.BindingsFrom.
func (v *View) BindingsFrom(ctx context.Context, vhost, exchange string) ([]topology.Binding, error) {
	return v.from.get(ctx, v.client, vhost, exchange,
		v.bindingSource(v.client.BindingsFrom, func(b topology.Binding) (string, bool) { return b.Source, true }))
}

func (v *View) bindingSource(
	one func(context.Context, string, string) ([]topology.Binding, error), key func(topology.Binding) (string, bool),
) source[[]topology.Binding] {
	all := func(ctx context.Context, vhost string) (map[string][]topology.Binding, error) {
		bindings, err := cached(ctx, v.client, &v.bindingLists, vhost, v.client.Bindings)
		groups := map[string][]topology.Binding{}
		for _, b := range bindings {
			if name, ok := key(b); ok {
				groups[name] = append(groups[name], b)
			}
		}
		return groups, err
	}
	return source[[]topology.Binding]{one: one, all: all, absentIsEmpty: true, scans: &v.bindingReads}
}
