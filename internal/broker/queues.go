package broker

import (
	"context"
	"net/http"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// QueueState is a queue as the broker reports it.
type QueueState struct {
	topology.Queue
	// Totals is nil unless the read asked for counts and the queue gave them.
	Totals *Totals
}

// Totals are a queue's message counts: live for a classic queue, and up to one statistics tick
// old, or zero before the first tick, for the other types.
type Totals struct{ Messages, Ready, Unacked int64 }

// Held counts the dead letters that an at-least-once queue has not been able to deliver and, from
// RabbitMQ 4.3, the messages that await a delayed retry.
func (t Totals) Held() int64 { return max(t.Messages-t.Ready-t.Unacked, 0) }

// queueEntry reads into Value whatever the broker writes in more than one shape.
type queueEntry struct {
	Name       string         `json:"name"`
	Vhost      string         `json:"vhost"`
	Type       string         `json:"type"`
	Durable    bool           `json:"durable"`
	AutoDelete bool           `json:"auto_delete"`
	Exclusive  topology.Value `json:"exclusive"`
	Arguments  topology.Table `json:"arguments"`
	Policy     topology.Value `json:"policy"`
	Messages   topology.Value `json:"messages"`
	Ready      topology.Value `json:"messages_ready"`
	Unacked    topology.Value `json:"messages_unacknowledged"`
}

func (e queueEntry) state() QueueState {
	if e.Type == "rabbit_classic_queue" { // So it is called, with the counts, while its node is down.
		e.Type = string(topology.Classic)
	}
	q := QueueState{
		Vhost: e.Vhost, Name: e.Name, Type: topology.QueueType(e.Type), Durable: e.Durable, AutoDelete: e.AutoDelete, Arguments: e.Arguments,
	}
	delete(q.Arguments, topology.ArgQueueType)
	q.Exclusive, _ = e.Exclusive.Bool()
	q.Policy, _ = e.Policy.Text()
	messages, ok1 := e.Messages.Int()
	ready, ok2 := e.Ready.Int()
	unacked, ok3 := e.Unacked.Int()
	if ok1 && ok2 && ok3 {
		q.Totals = &Totals{messages, ready, unacked}
	}
	return q
}

const (
	noStats    = "?disable_stats=true"
	withTotals = noStats + "&enable_queue_totals=true"
)

// Queue reads a queue's declaration.
func (c *Client) Queue(ctx context.Context, vhost, name string) (topology.Queue, error) {
	e, err := get[queueEntry](ctx, c, apiPath("queues", vhost, name)+noStats)
	return e.state().Queue, err
}

// QueueWithTotals reads a queue and its counts. It neither touches a message nor renews a lease.
func (c *Client) QueueWithTotals(ctx context.Context, vhost, name string) (QueueState, error) {
	e, err := get[queueEntry](ctx, c, apiPath("queues", vhost, name)+withTotals)
	return e.state(), err
}

// Queues lists a vhost's queues, without counts. Callers share the result and must not change it.
func (c *Client) Queues(ctx context.Context, vhost string) ([]topology.Queue, error) {
	return c.queueLists.get(ctx, vhost, func(ctx context.Context) ([]topology.Queue, error) {
		entries, err := get[[]queueEntry](ctx, c, apiPath("queues", vhost)+noStats)
		return convert(entries, func(e queueEntry) topology.Queue { return e.state().Queue }), err
	})
}

// QueuesWithTotals lists a vhost's queues and their counts, which asks each classic queue in turn.
func (c *Client) QueuesWithTotals(ctx context.Context, vhost string) ([]QueueState, error) {
	entries, err := get[[]queueEntry](ctx, c, apiPath("queues", vhost)+withTotals)
	return convert(entries, queueEntry.state), err
}

// DeclareQueue makes the queue. It also succeeds if an equivalent one exists.
func (c *Client) DeclareQueue(ctx context.Context, q topology.Queue) error {
	c.policyChange.RLock()
	defer c.policyChange.RUnlock()
	return c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		return h.DeclareQueue(q.Vhost, q.Name, rabbithole.QueueSettings{
			Type: string(q.Type), Durable: q.Durable, AutoDelete: q.AutoDelete, Arguments: untyped(q.Arguments),
		})
	})
}

// DeleteQueue deletes the queue with whatever it holds. A queue that is gone already is no error.
func (c *Client) DeleteQueue(ctx context.Context, vhost, name string) error {
	return c.deleteQueue(ctx, vhost, name, false)
}

// DeleteCheckedQueue deletes a queue that was seen idle a moment ago. It is never retried, since
// the check would be stale by then. For a classic queue the broker checks once more, and answers
// ErrInUse or ErrNotEmpty; the other types do not support that.
func (c *Client) DeleteCheckedQueue(ctx context.Context, q topology.Queue) error {
	return c.deleteQueue(once(ctx), q.Vhost, q.Name, q.Type == topology.Classic)
}

func (c *Client) deleteQueue(ctx context.Context, vhost, name string, ifIdle bool) error {
	return IgnoreNotFound(c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		return h.DeleteQueue(vhost, name, rabbithole.QueueDeleteOptions{IfEmpty: ifIdle, IfUnused: ifIdle})
	}))
}
