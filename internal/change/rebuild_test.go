package change_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// changed returns the queue with a new TTL and any other settings.
func changed(q topology.Queue, more topology.Settings) topology.Queue {
	q.Arguments = q.Arguments.With(topology.Settings{topology.MessageTTL: topology.Int(7_200_000)}.Arguments()).With(more.Arguments())
	return q
}

func wantDeclared(t *testing.T, v *acctest.Vhost, want topology.Queue) {
	t.Helper()
	if diffs := v.Queue(want.Name).Differences(want); len(diffs) > 0 {
		t.Fatalf("the queue differs in %v", diffs)
	}
}

// wantBacklogInOrder allows duplicates: it looks at the first copy of each message.
func wantBacklogInOrder(t *testing.T, got []amqp.Delivery, backlog []string) {
	t.Helper()
	next := 0
	for _, body := range acctest.Bodies(got) {
		if next < len(backlog) && body == backlog[next] {
			next++
		}
	}
	if next < len(backlog) {
		t.Fatalf("the backlog is out of order or incomplete from %q on", backlog[next])
	}
}

func TestAccRebuildKeepsMessagesBesideAPublisher(t *testing.T) {
	t.Parallel()
	for _, from := range queueTypes {
		for _, to := range queueTypes {
			t.Run(fmt.Sprintf("%s to %s", from, to), func(t *testing.T) {
				t.Parallel()
				v := acctest.NewVhost(t)
				old := v.DeclareQueue("q", from, nil)
				v.DeclareQueue("bystander", topology.Classic, nil)
				v.API("PUT", "exchanges/%v/fleeting", acctest.JSON{"type": "topic", "auto_delete": true})
				v.Bind("fleeting", "#", "q")
				v.API("POST", "bindings/%v/e/amq.headers/q/q", acctest.JSON{"arguments": acctest.JSON{"x-match": "any", "n": 5}})

				rich := amqp.Publishing{
					Body: []byte("rich"), ContentType: "text/plain", ContentEncoding: "identity", DeliveryMode: amqp.Persistent, CorrelationId: "c", ReplyTo: "r",
					Expiration: "3600000", MessageId: "id", Timestamp: time.Unix(1700000000, 0), Type: "t", UserId: v.Config().Username, AppId: "a", Priority: 3,
					Headers: amqp.Table{"CC": []any{"bystander"}, "i": int32(1), "l": int64(1) << 40, "f": 1.5, "t": amqp.Table{"b": []byte{0, 1}}},
				}
				v.Send("fleeting", "rich.key", rich)
				backlog := acctest.Numbered("m", 9000)
				v.Publish("fleeting", "k", backlog...)
				stop := v.KeepPublishing("fleeting", "live", 5*time.Millisecond)
				want := changed(old, nil)
				want.Type = to
				err := newRunner(v.Config()).Rebuild(t.Context(), want, true)
				live := stop()
				must(t, err)

				wantDeclared(t, v, want)
				v.WantObjects("queue q", "queue bystander", "exchange fleeting", "binding fleeting -#-> q", "binding amq.headers --> q")
				v.Send("amq.headers", "", amqp.Publishing{Body: []byte("by header"), Headers: amqp.Table{"n": int32(5)}})
				got := v.Drain("q")
				v.WantAll(got, append(live, "by header"))
				if !slices.Equal(acctest.Bodies(got[1:len(backlog)+1]), backlog) {
					t.Error("the backlog is not at the head, once and in order")
				}
				d := got[0]
				delete(d.Headers, "x-delivery-count")
				arrived := amqp.Publishing{
					Body: d.Body, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
					Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Priority: d.Priority, Headers: d.Headers,
				}
				if !reflect.DeepEqual(arrived, rich) || d.RoutingKey != "rich.key" || v.Ready("bystander") != 0 {
					t.Errorf("the message became %+v with key %q", arrived, d.RoutingKey)
				}
			})
		}
	}
}

func TestAccRebuildOfUnusualQueues(t *testing.T) {
	t.Parallel()
	for name, q := range map[string]topology.Queue{
		"auto-delete":           {Name: "q", Type: topology.Classic, AutoDelete: true, Durable: true},
		"single active classic": {Name: "q", Type: topology.Classic, Durable: true, Arguments: topology.Table{topology.ArgSingleActiveConsumer: topology.Bool(true)}},
		"single active quorum":  {Name: "q", Type: topology.Quorum, Durable: true, Arguments: topology.Table{topology.ArgSingleActiveConsumer: topology.Bool(true)}},
		"one delivery":          {Name: "q", Type: topology.Quorum, Durable: true, Arguments: topology.Table{"x-delivery-limit": topology.Int(0), "x-dead-letter-exchange": topology.String("amq.match")}},
		"full":                  {Name: "q", Type: topology.Classic, Durable: true, Arguments: topology.Table{"x-max-length": topology.Int(100), "x-overflow": topology.String("reject-publish")}},
		"longest name":          {Name: strings.Repeat("订", 85), Type: topology.Classic, Durable: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			q.Vhost = v.Name
			must(t, v.Client().DeclareQueue(t.Context(), q))
			backlog := acctest.Numbered("m", 100)
			v.Publish("", q.Name, backlog...)
			must(t, newRunner(v.Config()).Rebuild(t.Context(), changed(q, nil), true))
			wantDeclared(t, v, changed(q, nil))
			v.WantObjects("queue " + q.Name)
			v.AwaitReady(q.Name, len(backlog))
			deliveries, err := v.Channel().Consume(q.Name, "", true, false, false, false, nil)
			must(t, err)
			for _, want := range backlog {
				if got := string((<-deliveries).Body); got != want {
					t.Fatalf("got %q, want %q", got, want)
				}
			}
		})
	}
}

func TestAccRebuildStillDeadLettersWhatExpiresMeanwhile(t *testing.T) {
	t.Parallel()
	for name, q := range map[string]topology.Queue{
		"classic":       {Type: topology.Classic, Arguments: topology.Table{"x-dead-letter-exchange": topology.String("amq.direct")}},
		"at least once": {Type: topology.Quorum, Arguments: holdingArguments.Arguments().With(topology.Table{"x-dead-letter-exchange": topology.String("amq.direct"), "x-message-ttl": ""})},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			q = v.DeclareQueue("q", q.Type, q.Arguments)
			v.DeclareQueue("dead", topology.Classic, nil)
			v.Bind("amq.topic", "k", "q")
			v.Bind("amq.direct", "k", "dead")
			done := make(chan error)
			go func() { done <- newRunner(v.Config()).Rebuild(t.Context(), changed(q, nil), true) }()
			var sent []string
			for running := true; running; {
				body := fmt.Sprint(len(sent))
				if v.Send("amq.topic", "k", amqp.Publishing{Body: []byte(body), Expiration: "30"}) == 1 {
					sent = append(sent, body)
				}
				select {
				case err := <-done:
					must(t, err)
					running = false
				case <-time.After(50 * time.Millisecond):
				}
			}
			var dead []amqp.Delivery
			acctest.Eventually(t, "every message is dead", func() bool {
				dead = append(dead, v.Drain("dead")...)
				return len(slices.Compact(slices.Sorted(slices.Values(acctest.Bodies(dead))))) == len(sent)
			})
			if !slices.ContainsFunc(dead, func(d amqp.Delivery) bool { return d.Headers["x-last-death-queue"] != "q" }) {
				t.Error("no message expired in a holding queue, so the test shows nothing")
			}
		})
	}
}

func TestAccRebuildKeepsPoliciesOffItsQueues(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	q := v.DeclareQueue("q", topology.Quorum, nil)
	hungry := acctest.JSON{"pattern": ".*", "apply-to": "queues", "definition": acctest.JSON{"max-length": 1, "message-ttl": 1, "overflow": "drop-head"}}
	v.API("PUT", "policies/%v/own", acctest.JSON{"pattern": "^q$", "priority": 5, "apply-to": "queues", "definition": acctest.JSON{"max-length": 1000}})
	v.API("PUT", "policies/%v/hungry", hungry)
	backlog := acctest.Numbered("m", 20)
	v.Publish("", "q", backlog...)
	objects := v.Objects()

	cfg := v.Config()
	user := v.NewUser("management")
	cfg.Username = user.Username()
	cfg.Password, _ = user.Password()
	wantError(t, newRunner(cfg).Rebuild(t.Context(), changed(q, nil), true), `policy "hungry"`, "policymaker")
	v.WantObjects(objects...)

	must(t, newRunner(v.Config()).Rebuild(t.Context(), changed(q, nil), true))
	v.WantObjects(objects...)

	v.API("PUT", "operator-policies/%v/cap", acctest.JSON{"pattern": `\.`, "apply-to": "queues", "definition": acctest.JSON{"max-length": 1}})
	wantError(t, newRunner(v.Config()).Rebuild(t.Context(), q, true), `operator policy "cap"`)
	v.WantMessages("q", backlog...)
}
