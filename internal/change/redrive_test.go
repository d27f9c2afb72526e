package change_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// withDeadQueue makes the queue "dead", and returns the arguments of a queue that dead-letters into it under another key.
func withDeadQueue(t *testing.T, kind topology.QueueType, arguments topology.Table) (*acctest.Vhost, topology.Table) {
	t.Helper()
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("dead", kind, arguments)
	v.Bind("amq.direct", "dead", "dead")
	return v, topology.Settings{topology.DeadLetterExchange: topology.String("amq.direct"), topology.DeadLetterRoutingKey: topology.String("dead")}.Arguments()
}

// diedIn returns a dead letter as a rebuild carries it: with its history as a plain header.
func diedIn(queue, reason, body string) amqp.Publishing {
	death := amqp.Table{"queue": queue, "reason": reason, "routing-keys": []any{"job.a"}, "exchange": "amq.topic", "count": int64(1), "time": time.Now()}
	return amqp.Publishing{Body: []byte(body), Headers: amqp.Table{"x-death": []any{death}}}
}

func redrive(t *testing.T, v *acctest.Vhost, job change.Redrive, summary string) change.Redriven {
	t.Helper()
	before := v.Objects()
	job.Vhost = v.Name
	if job.Queue == "" {
		job.Queue = "dead"
	}
	result, err := newRunner(v.Config()).Redrive(t.Context(), job)
	must(t, err)
	if result.Summary() != summary {
		t.Fatalf("got %q %v, want %q", result.Summary(), result.Unplaced, summary)
	}
	v.WantObjects(before...)
	return result
}

func TestAccRedriveReachesOnlyTheQueueOfDeath(t *testing.T) {
	v, toDead := withDeadQueue(t, topology.Classic, nil)
	v.DeclareQueue("a", topology.Classic, toDead)
	v.DeclareQueue("b", topology.Quorum, toDead)
	v.Bind("amq.topic", "job.a", "a")
	v.Bind("amq.topic", "job.b", "b")
	v.Send("amq.topic", "job.a", amqp.Publishing{Body: []byte("expired"), Expiration: "1", MessageId: "id", Headers: amqp.Table{"own": "header"}})
	v.AwaitReady("dead", 1)
	v.Publish("amq.topic", "job.b", "rejected1", "rejected2")
	for i := range 2 {
		must(t, v.Hold("b").Reject(false))
		v.AwaitReady("dead", 2+i)
	}
	copied := diedIn(topology.ScratchFor("a").Backlog, "expired", "copied")
	copied.Headers["CC"] = []any{"job.a", "b"}
	v.Bind("amq.fanout", "", "dead")
	v.Send("amq.fanout", "", copied, diedIn("gone", "expired", "homeless"), amqp.Publishing{Body: []byte("alive")})
	// Either would get a copy if the key, or the CC header, routed anything.
	v.DeclareQueue("job.a", topology.Classic, nil)
	v.Bind("amq.topic", "#", "job.a")

	redrive(t, v, change.Redrive{Reasons: []string{"rejected"}, Limit: 1}, "Moved 1 message; skipped 1 message with other reasons.")
	if d := v.WantMessages("b", "rejected1")[0]; d.RoutingKey != "job.b" {
		t.Errorf("it has key %q", d.RoutingKey)
	}
	v.AwaitReady("dead", 5)
	result := redrive(t, v, change.Redrive{}, "Moved 3 messages; could not place 2 messages.")
	if len(result.Unplaced) != 2 {
		t.Errorf("the causes are %v", result.Unplaced)
	}
	if d := v.WantMessages("a", "expired", "copied")[0]; d.RoutingKey != "job.a" || d.MessageId != "id" || d.Expiration != "" || len(d.Headers) != 1 {
		t.Errorf("it came back as %+v", d)
	}
	v.WantMessages("b", "rejected2")
	v.WantMessages("job.a")
	v.AwaitReady("dead", 2)
	redrive(t, v, change.Redrive{To: "b"}, "Moved 2 messages.")
	v.WantMessages("b", "homeless", "alive")

	r := newRunner(v.Config())
	for _, job := range []change.Redrive{{Queue: "typo"}, {Queue: "dead", To: "typo"}} {
		job.Vhost = v.Name
		_, err := r.Redrive(t.Context(), job)
		wantError(t, err, `Queue "typo" does not exist`)
	}
}

func TestAccRedriveIsNoCycleAndNoLoop(t *testing.T) {
	v, toDead := withDeadQueue(t, topology.Classic, nil)
	ttl := topology.Settings{topology.MessageTTL: topology.Int(0)}.Arguments()
	v.DeclareQueue("work", topology.Classic, toDead.With(ttl))
	v.DeclareQueue("wait", topology.Classic, ttl.With(topology.Settings{
		topology.DeadLetterExchange: topology.String(""), topology.DeadLetterRoutingKey: topology.String("work"),
	}.Arguments()))
	bodies := acctest.Numbered("m", 100)
	v.Publish("", "work", bodies...)
	for _, to := range []string{"", "wait"} {
		v.AwaitReady("dead", len(bodies))
		redrive(t, v, change.Redrive{To: to}, "Moved 100 messages.")
	}
	v.WantMessages("dead", bodies...)
}

func TestAccRedriveFromALadder(t *testing.T) {
	t.Parallel()
	v, _ := withLadder(t, topology.Classic, 10)
	v.Publish("amq.topic", "job.a", "parked", "orphan")
	first, second := v.Hold("work"), v.Hold("work")
	must(t, first.Reject(false))
	reject(t, v, rung(1, 10))
	v.API("DELETE", "bindings/%v/e/"+ladder.Return()+"/q/work/~", nil)
	must(t, second.Reject(false))
	v.AwaitReady(ladder.Parking(), 2)
	v.Bind(ladder.Return(), "", "work")

	redrive(t, v, change.Redrive{Queue: ladder.Parking(), Reasons: []string{"rejected"}}, "Moved 2 messages.")
	for _, from := range []string{"", "", rung(1, 10), rung(1, 10)} {
		reject(t, v, from)
	}
	v.WantMessages(ladder.Parking(), "parked", "orphan")
}

func TestAccRedriveKeepsWhatStaysFromTheDeliveryLimit(t *testing.T) {
	v, _ := withDeadQueue(t, topology.Quorum, topology.Settings{topology.DeliveryLimit: topology.Int(3)}.Arguments())
	v.DeclareQueue("full", topology.Classic, topology.Settings{topology.MaxLength: topology.Int(0), topology.Overflow: topology.String(topology.RejectPublish)}.Arguments())
	v.DeclareQueue("short", topology.Classic, topology.Settings{topology.MaxLength: topology.Int(1)}.Arguments())
	v.Publish("", "short", "oldest")
	foreign := diedIn("short", "expired", "foreign")
	foreign.UserId = v.Endpoint.User.Username()
	v.Send("", "dead", diedIn("full", "expired", "refused"), diedIn("full", "rejected", "filtered"), diedIn("short", "expired", "no room"), foreign)
	cfg := v.Config()
	asUser(v, &cfg, "management")
	for range 5 {
		result, err := newRunner(cfg).Redrive(t.Context(), change.Redrive{Vhost: v.Name, Queue: "dead", Reasons: []string{"expired"}})
		must(t, err)
		if result.Summary() != "Moved 0 messages; skipped 1 message with other reasons; could not place 3 messages." {
			t.Fatalf("%s %v", result.Summary(), result.Unplaced)
		}
		v.AwaitReady("dead", 4)
	}
	left := v.Drain("dead")
	v.WantAll(left, []string{"refused", "filtered", "no room", "foreign"})
	if slices.ContainsFunc(left, func(d amqp.Delivery) bool { return d.Headers["x-death"] == nil }) {
		t.Errorf("one has lost its history: %+v", left)
	}
	v.WantMessages("short", "oldest")
}

func TestAccRedriveAfterACut(t *testing.T) {
	v, _ := withDeadQueue(t, topology.Classic, nil)
	v.DeclareQueue("work", topology.Classic, nil)
	bodies := acctest.Numbered(strings.Repeat("m", 100), 2000)
	v.Publish("", "dead", bodies...)
	before, job := v.Objects(), change.Redrive{Vhost: v.Name, Queue: "dead", To: "work"}

	c := crashAfter(t, v, 0)
	c.amqp.CutAfter(100_000)
	if _, err := newRunner(c.cfg).Redrive(t.Context(), job); err == nil {
		t.Fatal("the cut went unnoticed")
	}
	v.WantObjects(before...)

	// A process that is killed cannot remove its exchange.
	v.API("PUT", "exchanges/%v/other.tf-redrive.0", acctest.JSON{"type": "fanout", "arguments": acctest.JSON{"x-terraform-redrive-of": "dead"}})
	acctest.Eventually(t, "the dead-letter queue is empty", func() bool {
		_, err := newRunner(v.Config()).Redrive(t.Context(), job)
		must(t, err)
		q, err := v.Client().QueueWithTotals(t.Context(), v.Name, "dead")
		return err == nil && q.Totals.Messages == 0
	})
	v.WantObjects(before...)
	v.WantAll(v.Drain("work"), bodies)
}
