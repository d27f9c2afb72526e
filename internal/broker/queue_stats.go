package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Stats is the statistics collector's last sample of a queue, up to two ticks old.
type Stats struct {
	// Known is false before the first sample, and on a broker whose collector is off.
	Known                      bool
	Messages, Bytes, Consumers int64
	// Sample changes with every new sample of a quorum queue.
	Sample int64
}

type statsEntry struct {
	Name       string         `json:"name"`
	Messages   topology.Value `json:"messages"`
	Bytes      topology.Value `json:"message_bytes"`
	Consumers  topology.Value `json:"consumers"`
	Reductions topology.Value `json:"reductions"`
}

const statsColumns = "?columns=name,messages,message_bytes,consumers,reductions"

func (e statsEntry) stats() Stats {
	messages, ok1 := e.Messages.Int()
	consumers, ok2 := e.Consumers.Int()
	size, _ := e.Bytes.Int()
	sample, _ := e.Reductions.Int()
	return Stats{ok1 && ok2, messages, size, consumers, sample}
}

// QueueStats reads the collector's sample of a queue.
func (c *Client) QueueStats(ctx context.Context, vhost, name string) (Stats, error) {
	e, err := get[statsEntry](ctx, c, apiPath("queues", vhost, name)+statsColumns)
	return e.stats(), err
}

// AllQueueStats reads the collector's samples of a vhost's queues, by name.
func (c *Client) AllQueueStats(ctx context.Context, vhost string) (map[string]Stats, error) {
	entries, err := get[[]statsEntry](ctx, c, apiPath("queues", vhost)+statsColumns)
	all := make(map[string]Stats, len(entries))
	for _, e := range entries {
		all[e.Name] = e.stats()
	}
	return all, err
}

// CollectsStats reports whether the broker serves statistics at all.
func (c *Client) CollectsStats(ctx context.Context) (bool, error) {
	overview, err := c.fullOverview(ctx)
	return !overview.DisableStats, err
}

// LogPosition is where a quorum queue's Raft log stands. Every publish, delivery, acknowledgement
// and consumer moves it, so two equal positions prove that nothing happened in between.
type LogPosition struct {
	Term, Index int64
	// Applied is false while the queue has yet to act on the end of its log.
	Applied bool
	// Replicated is set for a queue with several members.
	Replicated bool
}

// ErrNoLeader means that a quorum queue has no leader with a majority behind it, so that its counts mean nothing.
var ErrNoLeader = errors.New("the queue has no leader with a majority of its members")

// ErrMemberDown means that the broker gives no account of a quorum queue's members.
var ErrMemberDown = errors.New("the node of one of the queue's members seems to be down")

// QuorumPosition asks a quorum queue's members where its log stands.
func (c *Client) QuorumPosition(ctx context.Context, vhost, name string) (LogPosition, error) {
	members, err := get[[]topology.Table](ctx, c, apiPath("queues", "quorum", vhost, name, "status"))
	if errors.Is(err, errInternal) { // Before 4.3, the broker cannot write the entry of a member whose node is down.
		return LogPosition{}, fmt.Errorf("%w: %w", ErrMemberDown, err)
	}
	if err != nil {
		return LogPosition{}, err
	}
	var leader LogPosition
	for _, m := range members {
		term, _ := m["Term"].Int()
		if index, ok := m["Last Log Index"].Int(); ok && m["Raft State"].Is("leader") && term > leader.Term {
			leader = LogPosition{term, index, m["Last Applied"] == m["Last Log Index"], len(members) > 1}
		}
	}
	behindLeader := 0
	for _, m := range members {
		if m["Term"] == topology.Int(leader.Term) {
			behindLeader++
		}
	}
	if leader.Term == 0 || 2*behindLeader <= len(members) {
		return LogPosition{}, ErrNoLeader
	}
	return leader, nil
}
