package broker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Mover moves messages between the queues of one vhost. A message is acknowledged only once its
// copy is confirmed, so a failure can duplicate messages but never lose one.
type Mover struct {
	// in and out are two connections, so that a blocked publisher does not hold up acknowledgements.
	in, out *connection
	// blocked holds the broker's reason while it does not accept publishes.
	blocked atomic.Pointer[string]
	// patience is how long the broker may leave a batch unconfirmed.
	patience time.Duration
}

// NewMover connects. Close the Mover when done.
func (c *Client) NewMover(ctx context.Context, vhost string) (*Mover, error) {
	in, err := c.dial(ctx, vhost)
	if err != nil {
		return nil, err
	}
	out, err := c.dial(ctx, vhost)
	if err != nil {
		in.close()
		return nil, err
	}
	m := &Mover{in: in, out: out, patience: c.cfg.Timeout}
	notices := out.NotifyBlocked(make(chan amqp.Blocking, 1))
	go func() {
		for notice := range notices {
			if notice.Active {
				m.blocked.Store(&notice.Reason)
			} else {
				m.blocked.Store(nil)
			}
		}
	}()
	return m, nil
}

// Alarmed reports whether a memory or disk alarm blocks publishers. It is advice, and false if the
// broker does not say: a Mover notices an alarm too, but only after it has taken messages.
func (c *Client) Alarmed(ctx context.Context) bool {
	refusal, ok := errors.AsType[*Error](c.request(once(ctx), http.MethodGet, "health/checks/alarms", nil, nil))
	return ok && strings.Contains(refusal.Reason, "alarms in effect")
}

// Close disconnects.
func (m *Mover) Close() {
	m.out.close()
	m.in.close()
}

// Move describes one pass over the head of a queue.
type Move struct {
	From topology.Queue
	// Count is how many messages to take at most. The pass ends sooner if the queue runs empty.
	Count int64
	// Route names the exchange for a message, which keeps its routing key; "" leaves the message in
	// From. It sees a whole batch before any of it is published, and an error ends the pass.
	Route func(*Message) (string, error)
	// Rescue, if set, is asked about each message of a batch for which Route failed. It names an
	// exchange for one that must not be handed back.
	Rescue func(*Message) string
	// Limit, if above zero, ends the pass once Route has named an exchange for so many messages.
	Limit int64
	// Keep, if set, is asked about each message that was skipped or refused. It may name an exchange that
	// leads back to From: the message then goes to the tail as it is, which counts toward no delivery limit.
	Keep func(*Message) string
	// StopWhenRefused ends the pass after a batch of which the destination refused some.
	StopWhenRefused bool
	// Progress, if set, is called after each batch.
	Progress func(Moved)
}

// Moved counts what a pass did. Skipped and refused messages are still in their queue.
type Moved struct{ Messages, Bytes, Skipped, Refused int64 }

// sent is a batch whose confirmations may be outstanding.
type sent []struct {
	*Message
	confirm *amqp.DeferredConfirmation // nil for a skipped message
}

type pass struct {
	Move
	mover   *Mover
	source  *queueSource
	out     *amqp.Channel
	returns chan amqp.Return
	closed  chan *amqp.Error
	moved   Moved
	// routed counts the messages for which Route named an exchange.
	routed int64
}

// Move makes the pass. After a cancellation the Mover is no longer connected.
func (m *Mover) Move(ctx context.Context, move Move) (Moved, error) {
	if move.Count <= 0 {
		return Moved{}, nil
	}
	defer context.AfterFunc(ctx, func() { m.in.cut(); m.out.cut() })()
	p := &pass{Move: move, mover: m}
	err := p.run()
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	if errors.Is(err, amqp.ErrClosed) {
		err = fmt.Errorf("the AMQP connection was lost: %w", err)
	}
	if reason := m.blocked.Load(); err != nil && reason != nil {
		err = fmt.Errorf("the broker blocks publishers (%s); clear the alarm: %w", *reason, err)
	}
	return p.moved, err
}

func (p *pass) run() (err error) {
	if p.source, err = openSource(p.mover.in, p.From); err != nil {
		return err
	}
	defer p.source.close()
	if p.out, err = p.mover.out.Channel(); err != nil {
		return err
	}
	defer func() { _ = p.watched(p.out.Close) }()
	p.returns = p.out.NotifyReturn(make(chan amqp.Return, 3*batchMessages))
	p.closed = p.out.NotifyClose(make(chan *amqp.Error, 1))
	if err := p.watched(func() error { return p.out.Confirm(false) }); err != nil {
		return err
	}

	// One batch is confirmed while the next is fetched and published.
	var previous sent
	for left := p.Count; left > 0 && (p.moved.Refused == 0 || !p.StopWhenRefused); {
		want := left
		if p.Limit > 0 {
			if want = min(left, p.Limit-p.routed); want == 0 {
				break
			}
		}
		batch, err := p.source.take(want, previous == nil)
		if len(batch) == 0 && previous == nil {
			return err
		}
		left -= int64(len(batch))
		var current sent
		if err == nil {
			current, err = p.publish(batch, p.Route)
		}
		if err = errors.Join(err, p.settle(previous), p.rescue(batch, current)); err != nil {
			return err
		}
		previous = current
	}
	return p.settle(previous)
}

// rescue moves what Rescue picks from a batch of which nothing was published.
func (p *pass) rescue(batch []Message, published sent) error {
	if published != nil || p.Rescue == nil {
		return nil
	}
	picked, err := p.publish(batch, func(m *Message) (string, error) { return p.Rescue(m), nil })
	if err != nil {
		return err
	}
	return p.settle(picked)
}

// watched cuts the publishing connection if f gets stuck on it.
func (p *pass) watched(f func() error) error {
	timer := time.AfterFunc(p.mover.patience, p.mover.out.cut)
	err := f()
	if !timer.Stop() {
		return fmt.Errorf("the broker took no messages for %s", p.mover.patience)
	}
	return err
}

func (p *pass) publish(batch []Message, route func(*Message) (string, error)) (sent, error) {
	if len(batch) == 0 {
		return nil, nil
	}
	exchanges := make([]string, len(batch))
	for i := range batch {
		var err error
		if exchanges[i], err = route(&batch[i]); err != nil {
			return nil, err
		}
	}
	out := make(sent, len(batch))
	send := func() (err error) {
		for i := range batch {
			m := &batch[i]
			out[i].Message = m
			if exchanges[i] == "" {
				continue
			}
			p.routed++
			key, publishing := m.copy()
			out[i].confirm, err = p.out.PublishWithDeferredConfirm(exchanges[i], key, true, false, publishing)
			if err != nil {
				return p.whyClosed(err)
			}
		}
		return nil
	}
	return out, p.watched(func() error { return p.mover.out.socket.gather(send) })
}

func (p *pass) whyClosed(fallback error) error {
	select {
	case reason := <-p.closed:
		if reason != nil {
			return amqpError(reason)
		}
	case <-time.After(time.Second):
	}
	return fallback
}

func (p *pass) settle(batch sent) error {
	if batch == nil {
		return nil
	}
	var confirmed []uint64
	var left []*Message
	moved := p.moved
	err := p.watched(func() error {
		for _, m := range batch {
			switch {
			case m.confirm == nil:
				moved.Skipped++
				left = append(left, m.Message)
			case m.confirm.Wait():
				confirmed = append(confirmed, m.delivery.DeliveryTag)
				moved.Messages++
				moved.Bytes += m.Size()
			case p.out.IsClosed():
				return p.whyClosed(amqp.ErrClosed)
			default:
				moved.Refused++
				left = append(left, m.Message)
			}
		}
		kept, err := p.keep(left)
		confirmed = append(confirmed, kept...)
		slices.Sort(confirmed)
		return err
	})
	// The broker confirms a message that it could not route, but returns it first.
	if len(p.returns) > 0 {
		returned := <-p.returns
		p.returns <- returned
		return fmt.Errorf("exchange %q led to no queue (%s)", returned.Exchange, strings.ToLower(returned.ReplyText))
	}
	p.moved = moved
	if err = errors.Join(err, p.source.acknowledge(confirmed)); err == nil && p.Progress != nil {
		p.Progress(p.moved)
	}
	return err
}

// keep sends the messages that Keep picks to the tail of their queue, and returns the tags of those confirmed.
func (p *pass) keep(left []*Message) (tags []uint64, err error) {
	if p.Keep == nil {
		return nil, nil
	}
	confirms := make([]*amqp.DeferredConfirmation, len(left))
	for i, m := range left {
		if exchange := p.Keep(m); exchange != "" {
			if confirms[i], err = p.out.PublishWithDeferredConfirm(exchange, m.delivery.RoutingKey, true, false, m.publishing()); err != nil {
				return nil, p.whyClosed(err)
			}
		}
	}
	for i, confirm := range confirms {
		if confirm != nil && confirm.Wait() {
			tags = append(tags, left[i].delivery.DeliveryTag)
		}
	}
	return tags, nil
}
