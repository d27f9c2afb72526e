package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Redrive describes a replay of dead letters.
type Redrive struct {
	Vhost, Queue string
	// To, if set, gets every message. Otherwise each goes to the queue where it last died.
	To string
	// Reasons, if set, picks the messages that last died for one of them.
	Reasons []string
	// Limit, if above zero, is the most messages to move.
	Limit int64
	// Progress, if set, is told how many of the messages present at the start have been looked at.
	Progress func(seen, total int64)
}

// Redriven counts what a redrive did. Only moved messages have left the queue.
type Redriven struct {
	Moved int64
	// Filtered messages died for another reason.
	Filtered int64
	// Unplaced counts the others by cause. A cause completes "They stay because ...".
	Unplaced map[string]int64
}

// Summary says in one sentence what was done.
func (d Redriven) Summary() string {
	text := "Moved " + Count(d.Moved, "message")
	if d.Filtered > 0 {
		text += fmt.Sprintf("; skipped %s with other reasons", Count(d.Filtered, "message"))
	}
	var unplaced int64
	for n := range maps.Values(d.Unplaced) {
		unplaced += n
	}
	if unplaced > 0 {
		text += "; could not place " + Count(unplaced, "message")
	}
	return text + "."
}

type redrive struct {
	*Runner
	Redrive
	result   Redriven
	me       broker.Publisher
	version  topology.Version
	policies []topology.Policy
	// queues holds the vhost's queues by name, and by the names of their rebuilds' holding queues.
	queues  map[string]topology.Queue
	outlets map[string]*outlet
}

// Redrive moves the dead letters that a queue holds now. Those that it skips or cannot place stay.
func (r *Runner) Redrive(ctx context.Context, job Redrive) (result Redriven, err error) {
	defer r.Lock("queue", job.Vhost, job.Queue)()
	d := &redrive{Runner: r, Redrive: job, result: Redriven{Unplaced: map[string]int64{}}, outlets: map[string]*outlet{}}
	if err := d.survey(ctx); err != nil {
		return d.result, err
	}
	move, err := d.plan(ctx)
	if err != nil {
		return d.result, err
	}
	mover, err := r.client.NewMover(ctx, job.Vhost)
	if err != nil {
		return d.result, err
	}
	defer mover.Close()
	defer func() { err = errors.Join(err, repair(ctx, d.removeOutlets)) }()
	if err := d.protect(ctx, &move); err != nil {
		return d.result, err
	}
	moved, err := mover.Move(ctx, move)
	if d.result.Moved = moved.Messages; moved.Refused > 0 {
		d.result.Unplaced["their queue rejected them; it is full or unavailable"] = moved.Refused
	}
	return d.result, err
}

func (d *redrive) survey(ctx context.Context) error {
	var queues []topology.Queue
	err := Together(
		func() error {
			info, err := d.client.Info(ctx)
			d.version = info.Version
			return err
		},
		func() (err error) { d.me, err = d.client.Publisher(ctx); return err },
		func() (err error) { d.policies, err = d.client.Policies(ctx, d.Vhost); return err },
		func() (err error) { queues, err = d.client.Queues(ctx, d.Vhost); return err },
	)
	d.queues = map[string]topology.Queue{}
	for _, q := range queues {
		if scratch := topology.ScratchFor(q.Name); !topology.IsScratch(q.Name) {
			d.queues[q.Name], d.queues[scratch.Backlog], d.queues[scratch.Traffic] = q, q, q
		}
	}
	return err
}

func (d *redrive) plan(ctx context.Context) (broker.Move, error) {
	for _, name := range []string{d.Queue, d.To} {
		if d.queues[name].Name != name {
			return broker.Move{}, &Refusal{fmt.Sprintf("Queue %q does not exist in vhost %q", name, d.Vhost), "No message was moved. Check the name and the vhost."}
		}
	}
	from := d.queues[d.Queue]
	switch {
	case d.To == d.Queue:
		return broker.Move{}, RedriveToItself(d.Queue)
	case from.Type == topology.Stream:
		return broker.Move{}, &Refusal{fmt.Sprintf("Queue %q is a stream", d.Queue), "Messages cannot be taken out of a stream. Read it with a consumer instead."}
	}
	// A quorum queue without a leader says that it is empty.
	if from.Type == topology.Quorum {
		if _, err := d.position(ctx, from); err != nil {
			return broker.Move{}, &Refusal{fmt.Sprintf("Queue %q cannot be read", d.Queue), err.Error() + "."}
		}
	}
	depth, err := d.settledDepth(ctx, from)
	move := broker.Move{From: from, Count: depth.Ready, Limit: d.Limit, Route: func(m *broker.Message) (string, error) { return d.route(ctx, m) }}
	if d.Progress != nil {
		move.Progress = func(m broker.Moved) { d.Progress(m.Messages+m.Skipped+m.Refused, depth.Ready) }
	}
	return move, err
}

// RedriveToItself is the refusal of a redrive whose two queues are one.
func RedriveToItself(queue string) *Refusal {
	return &Refusal{fmt.Sprintf("Queue %q cannot be redriven to itself", queue), "Name another queue, or leave to_queue unset to send each message to where it died."}
}

// protect keeps the messages that stay from a delivery limit, toward which each look counts. Those
// near the limit go to the tail of the queue, so that one more look by someone else is safe too.
func (d *redrive) protect(ctx context.Context, move *broker.Move) error {
	limit, limited := topology.InForce(move.From, d.policies, d.version).Limit(topology.DeliveryLimit)
	if !limited || move.Count == 0 {
		return nil
	}
	if limit == 0 {
		return &Refusal{
			fmt.Sprintf("Queue %q has delivery limit 0", d.Queue),
			"An interrupted redrive would cost it the messages in flight. Raise the limit first.",
		}
	}
	home, err := d.openOutlet(ctx, d.Queue)
	move.Keep = func(m *broker.Message) string {
		if m.Returned()+2 <= limit {
			return ""
		}
		if !d.me.May(m) {
			m.Disown()
		}
		return home
	}
	return err
}

// lastDeath passes over a ladder's rungs, where a message only waited for its work queue.
func lastDeath(m *broker.Message) (broker.Death, bool) {
	for _, death := range m.Deaths() {
		if _, waited := topology.RungNamed(death.Queue); !waited && death.Queue != "" {
			return death, true
		}
	}
	return broker.Death{}, false
}

func (d *redrive) route(ctx context.Context, m *broker.Message) (string, error) {
	stay := func(cause string, args ...any) (string, error) {
		d.result.Unplaced[fmt.Sprintf(cause, args...)]++
		return "", nil
	}
	death, died := lastDeath(m)
	if len(d.Reasons) > 0 && !slices.Contains(d.Reasons, death.Reason) {
		d.result.Filtered++
		return "", nil
	}
	to, exists := d.queues[death.Queue]
	switch {
	case d.To != "":
		to = d.queues[d.To]
	case !died:
		return stay("they do not tell where they died; set to_queue")
	case !exists:
		return stay("queue %q, where they died, does not exist; set to_queue", death.Queue)
	case to.Name == d.Queue:
		return stay("they died in this same queue; set to_queue")
	}
	if !d.me.May(m) {
		return stay("they have user_id %q, which the broker accepts only from that user; give %q the impersonator tag", m.UserID(), d.me.User)
	}
	out, err := d.outletTo(ctx, to)
	switch {
	case err != nil:
		return "", err
	case out.exchange == "":
		return stay("the user may not make an exchange whose name starts with %q, or bind that queue to it", to.Name)
	case !out.admit(m.Size()):
		return stay("queue %q is full, and would drop or dead-letter a message for each one more", to.Name)
	}
	if died {
		m.Revive(death)
	} else if deaths := m.Deaths(); len(deaths) > 0 {
		m.Revive(deaths[0])
	}
	return out.exchange, nil
}
