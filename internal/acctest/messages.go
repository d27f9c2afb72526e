package acctest

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Dial opens a connection of its own to the vhost. It is closed after the test.
func (v *Vhost) Dial() *amqp.Connection {
	v.t.Helper()
	conn, err := amqp.DialConfig(v.AMQPEndpoint.String(), amqp.Config{Vhost: v.Name})
	v.must(err)
	v.t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	return conn
}

// Channel opens a channel in confirm mode.
func (v *Vhost) Channel() *amqp.Channel {
	v.t.Helper()
	if v.conn == nil || v.conn.IsClosed() {
		v.conn = v.Dial()
	}
	ch, err := v.conn.Channel()
	v.must(err)
	v.must(ch.Confirm(false))
	return ch
}

// Send publishes the messages and returns how many the broker confirmed.
func (v *Vhost) Send(exchange, key string, messages ...amqp.Publishing) (confirmed int) {
	v.t.Helper()
	ch := v.Channel()
	defer ch.Close()
	confirms := make([]*amqp.DeferredConfirmation, len(messages))
	for i, m := range messages {
		var err error
		confirms[i], err = ch.PublishWithDeferredConfirm(exchange, key, false, false, m)
		v.must(err)
	}
	for _, c := range confirms {
		if c.Wait() {
			confirmed++
		}
	}
	return confirmed
}

// Publish sends persistent messages with the given bodies, and returns how many the broker confirmed.
func (v *Vhost) Publish(exchange, key string, bodies ...string) int {
	v.t.Helper()
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i] = amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent}
	}
	return v.Send(exchange, key, messages...)
}

// Numbered returns the bodies prefix0, prefix1 and so on.
func Numbered(prefix string, n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = prefix + strconv.Itoa(i)
	}
	return bodies
}

// Ready returns how many messages are ready in a queue.
func (v *Vhost) Ready(queue string) int {
	v.t.Helper()
	ch := v.Channel()
	defer ch.Close()
	q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
	v.must(err)
	return q.Messages
}

// AwaitReady waits until exactly n messages are ready in a queue.
func (v *Vhost) AwaitReady(queue string, n int) {
	v.t.Helper()
	Eventually(v.t, fmt.Sprintf("%q holds %d messages", queue, n), func() bool { return v.Ready(queue) == n })
}

// Hold waits for a message and takes it without acknowledging it. Its channel stays open.
func (v *Vhost) Hold(queue string) amqp.Delivery {
	v.t.Helper()
	ch := v.Channel()
	var d amqp.Delivery
	Eventually(v.t, fmt.Sprintf("%q has a message", queue), func() (ok bool) {
		var err error
		d, ok, err = ch.Get(queue, false)
		v.must(err)
		return ok
	})
	return d
}

// Consume attaches a consumer that never acknowledges, and returns its channel.
func (v *Vhost) Consume(queue string) *amqp.Channel {
	v.t.Helper()
	ch := v.Channel()
	_, err := ch.Consume(queue, "", false, false, false, false, nil)
	v.must(err)
	return ch
}

// Drain takes every ready message out of a queue.
func (v *Vhost) Drain(queue string) []amqp.Delivery {
	v.t.Helper()
	ch := v.Channel()
	defer ch.Close()
	var all []amqp.Delivery
	// Fetching one by one is slow, so a consumer takes the bulk of a long queue.
	if n := v.Ready(queue); n > 50 {
		deliveries, err := ch.Consume(queue, "bulk", true, false, false, false, nil)
		v.must(err)
		stop := time.AfterFunc(time.Minute, func() { _ = ch.Cancel("bulk", false) })
		for d := range deliveries {
			if all = append(all, d); len(all) == n {
				stop.Reset(0)
			}
		}
	}
	for {
		d, ok, err := ch.Get(queue, true)
		v.must(err)
		if !ok {
			return all
		}
		all = append(all, d)
	}
}

// Bodies returns the messages' bodies.
func Bodies(deliveries []amqp.Delivery) []string {
	bodies := make([]string, len(deliveries))
	for i, d := range deliveries {
		bodies[i] = string(d.Body)
	}
	return bodies
}

// WantMessages waits for as many messages as there are bodies, drains the queue, and fails unless
// it held exactly these, in this order.
func (v *Vhost) WantMessages(queue string, bodies ...string) []amqp.Delivery {
	v.t.Helper()
	Eventually(v.t, fmt.Sprintf("%q holds %d messages", queue, len(bodies)), func() bool { return v.Ready(queue) >= len(bodies) })
	got := v.Drain(queue)
	if !slices.Equal(Bodies(got), bodies) {
		v.t.Fatalf("%q held %d messages %.20q, want %d %.20q", queue, len(got), Bodies(got[:min(len(got), 30)]), len(bodies), bodies[:min(len(bodies), 30)])
	}
	return got
}

// KeepPublishing publishes live0, live1 and so on, one at each interval, until stop is called.
// stop returns the bodies that the broker confirmed.
func (v *Vhost) KeepPublishing(exchange, key string, interval time.Duration) (stop func() []string) {
	v.t.Helper()
	ch, err := v.Dial().Channel()
	v.must(err)
	v.must(ch.Confirm(false))
	done, result := make(chan struct{}), make(chan []string, 1)
	go func() {
		var confirmed []string
		defer func() { result <- confirmed }()
		for i := 0; ; i++ {
			body := "live" + strconv.Itoa(i)
			c, err := ch.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{Body: []byte(body), DeliveryMode: amqp.Persistent})
			if err != nil {
				return
			}
			if c.Wait() {
				confirmed = append(confirmed, body)
			}
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
		}
	}()
	return sync.OnceValue(func() []string {
		close(done)
		return <-result
	})
}

// WantAll fails unless every wanted body is among the messages.
func (v *Vhost) WantAll(got []amqp.Delivery, want []string) {
	v.t.Helper()
	seen := map[string]bool{}
	for _, body := range Bodies(got) {
		seen[body] = true
	}
	if lost := slices.DeleteFunc(slices.Clone(want), func(body string) bool { return seen[body] }); len(lost) > 0 {
		v.t.Fatalf("%d of %d confirmed messages are lost, such as %q", len(lost), len(want), lost[:min(len(lost), 10)])
	}
}
