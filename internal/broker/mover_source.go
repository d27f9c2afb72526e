package broker

import (
	"fmt"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const (
	batchMessages = 4000
	batchBytes    = 8 << 20
	// quietTime is how long a consumer waits for a message before it asks whether the queue is empty.
	quietTime = 200 * time.Millisecond
	// stallTime is how long a queue may report messages and deliver none.
	stallTime = 15 * time.Second
)

// queueSource takes exactly as many messages from a queue as it is asked for. One long-lived consumer
// would be sent more, and handing those back counts toward a quorum queue's delivery limit.
type queueSource struct {
	queue topology.Queue
	ch    *amqp.Channel
	// window is the next consumer's prefetch. It starts small, since sizes are not known yet.
	window, largest int64
	consumers       int
	// acked is the delivery tag up to which everything has been acknowledged; taken is the last one seen.
	acked, taken uint64
}

func openSource(conn *connection, queue topology.Queue) (*queueSource, error) {
	ch, err := conn.Channel()
	return &queueSource{queue: queue, ch: ch, window: 8, largest: 1}, err
}

// take returns a batch of at most limit messages. Unless it is told to insist, it may return none
// from a queue that has some: a single-active-consumer queue waits for the last batch's acknowledgements.
func (s *queueSource) take(limit int64, insist bool) ([]Message, error) {
	var batch []Message
	limit = min(limit, batchMessages)
	for size, start := int64(0), time.Now(); int64(len(batch)) < limit && size < batchBytes; {
		before := len(batch)
		want := min(limit-int64(before), s.window, max((batchBytes-size)/s.largest, 1))
		var err error
		if batch, err = s.fetch(batch, int(want)); err != nil {
			return nil, amqpError(err)
		}
		for i := range batch[before:] {
			m := &batch[before+i]
			size += m.Size()
			s.largest, s.taken = max(s.largest, m.Size()), m.delivery.DeliveryTag
			if s.queue.Type == topology.Quorum { // It adds these on delivery; they are no part of the message.
				m.returned, _ = m.delivery.Headers["x-delivery-count"].(int64)
				delete(m.delivery.Headers, "x-delivery-count")
				delete(m.delivery.Headers, "x-acquired-count")
			}
		}
		s.window = min(8*s.window, batchMessages)
		if int64(len(batch)-before) == want {
			continue
		}
		if len(batch) > 0 || !insist {
			break
		}
		d, err := depth(s.ch, s.queue.Name)
		if err != nil || d.Ready == 0 && d.Prompt {
			return nil, err
		}
		if time.Since(start) > stallTime {
			return nil, fmt.Errorf("queue %q delivers none of its messages; it may have another consumer, or no leader", s.queue.Name)
		}
	}
	return batch, nil
}

func (s *queueSource) fetch(batch []Message, n int) ([]Message, error) {
	// An auto-delete queue would go, with its messages, when the consumer is cancelled.
	if s.queue.AutoDelete {
		for range n {
			d, ok, err := s.ch.Get(s.queue.Name, false)
			if !ok {
				return batch, err
			}
			batch = append(batch, Message{delivery: d})
		}
		return batch, nil
	}

	if err := s.ch.Qos(n, 0, false); err != nil {
		return nil, err
	}
	s.consumers++
	tag := "terraform-" + strconv.Itoa(s.consumers)
	deliveries, err := s.ch.Consume(s.queue.Name, tag, false, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	quiet := time.NewTimer(quietTime)
	defer quiet.Stop()
	for ; n > 0; n-- {
		select {
		case d, open := <-deliveries:
			if !open {
				return nil, fmt.Errorf("queue %q was deleted, or the AMQP connection was lost", s.queue.Name)
			}
			batch = append(batch, Message{delivery: d})
			quiet.Reset(quietTime)
		case <-quiet.C:
			n = 0
		}
	}
	if err := s.ch.Cancel(tag, false); err != nil {
		return nil, err
	}
	for d := range deliveries {
		batch = append(batch, Message{delivery: d})
	}
	return batch, nil
}

// acknowledge takes tags in rising order. It uses one frame only where that covers no other message.
func (s *queueSource) acknowledge(tags []uint64) error {
	if n := len(tags); n > 0 && tags[n-1] == s.acked+uint64(n) {
		s.acked = tags[n-1]
		return s.ch.Ack(s.acked, true)
	}
	for _, tag := range tags {
		if err := s.ch.Ack(tag, false); err != nil {
			return err
		}
	}
	return nil
}

// close returns whatever was not acknowledged to the queue.
func (s *queueSource) close() {
	// A quorum queue forgets acknowledgements that are still on their way when the channel closes.
	// It counts our cancelled consumers until they have arrived. A classic queue on another node
	// forgets them too, but has them by the time it answers any question.
	if s.taken > 0 {
		for start := time.Now(); time.Since(start) < 2*time.Second; time.Sleep(10 * time.Millisecond) {
			if d, err := depth(s.ch, s.queue.Name); err != nil || s.queue.Type != topology.Quorum || d.Consumers == 0 && d.Prompt {
				break
			}
		}
	}
	_ = s.ch.Close()
}
