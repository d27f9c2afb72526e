package provider_test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// TestAccBehaviour backs what the guide on time-to-live says, with real messages in queues that the provider made.
func TestAccBehaviour(t *testing.T) {
	v, w := start(t)
	message := func(body, expiration string) amqp.Publishing {
		return amqp.Publishing{Body: []byte(body), Expiration: expiration}
	}
	wantDead := func(t *testing.T, q, reason string, bodies ...string) []amqp.Delivery {
		t.Helper()
		dead := v.WantMessages(q+"-dead", bodies...)
		for _, d := range dead {
			if got := d.Headers["x-last-death-reason"]; got != reason {
				t.Errorf("%s died of %v, want %s", d.Body, got, reason)
			}
		}
		return dead
	}
	eight := acctest.Numbered("", 8)
	cases := []struct {
		queue, settings string
		check           func(t *testing.T, q string)
	}{
		{"expiration-property-works-and-header-does-not", "", func(t *testing.T, q string) {
			v.Send("", q, message("property", "1"), amqp.Publishing{Body: []byte("header"), Headers: amqp.Table{"expiration": "1", "x-message-ttl": int32(1)}})
			if d := wantDead(t, q, "expired", "property")[0]; d.Expiration != "" {
				t.Errorf("the dead letter still has expiration %q", d.Expiration)
			}
			time.Sleep(200 * time.Millisecond)
			v.WantMessages(q, "header")
		}},
		{"smaller-queue-ttl-wins", `message_ttl = "50ms"`, func(t *testing.T, q string) {
			v.Send("", q, message("m", "3600000"))
			wantDead(t, q, "expired", "m")
		}},
		{"smaller-message-ttl-wins-at-the-head-only", `message_ttl = "1h"`, func(t *testing.T, q string) {
			v.Send("", q, message("slow", ""), message("quick", "1"))
			time.Sleep(300 * time.Millisecond)
			wantDead(t, q, "expired")
			must(t, v.Hold(q).Ack(false))
			wantDead(t, q, "expired", "quick")
		}},
		{"unacknowledged-does-not-expire", `message_ttl = "500ms"`, func(t *testing.T, q string) {
			deliveries, err := v.Channel().Consume(q, "c", false, false, false, false, nil)
			must(t, err)
			v.Publish("", q, "m")
			d := <-deliveries
			time.Sleep(time.Second)
			wantDead(t, q, "expired")
			must(t, d.Nack(false, true))
			wantDead(t, q, "expired", "m")
		}},
		{"zero-ttl-needs-a-waiting-consumer", "message_ttl = 0", func(t *testing.T, q string) {
			v.Publish("", q, "early")
			wantDead(t, q, "expired", "early")
			deliveries, err := v.Channel().Consume(q, "c", true, false, false, false, nil)
			must(t, err)
			v.Publish("", q, "taken")
			if got := string((<-deliveries).Body); got != "taken" {
				t.Errorf("the consumer got %q", got)
			}
		}},
		{"reject-and-nack", "", func(t *testing.T, q string) {
			v.Publish("", q, "reject", "nack")
			must(t, v.Hold(q).Reject(false))
			wantDead(t, q, "rejected", "reject")
			must(t, v.Hold(q).Nack(false, false))
			wantDead(t, q, "rejected", "nack")
		}},
		{"drop-head", "max_length = 5\n overflow = \"drop-head\"", func(t *testing.T, q string) {
			v.Publish("", q, eight...)
			wantDead(t, q, "maxlen", eight[:3]...)
			v.WantMessages(q, eight[3:]...)
		}},
		{"reject-publish", "max_length_bytes = 5\n overflow = \"reject-publish\"", func(t *testing.T, q string) {
			if confirmed := v.Publish("", q, eight...); confirmed != 5 {
				t.Errorf("%d messages were confirmed", confirmed)
			}
			v.WantMessages(q, eight[:5]...)
			wantDead(t, q, "maxlen")
		}},
		{"reject-publish-dlx", "max_length = 5\n overflow = \"reject-publish-dlx\"", func(t *testing.T, q string) {
			v.Publish("", q, eight...)
			wantDead(t, q, "maxlen", eight[5:]...)
			v.WantMessages(q, eight[:5]...)
		}},
		{"delivery-limit", "type = \"quorum\"\n delivery_limit = 2", func(t *testing.T, q string) {
			v.Publish("", q, "m")
			for range 3 {
				must(t, v.Hold(q).Reject(true))
			}
			wantDead(t, q, "delivery_limit", "m")
		}},
		{"at-least-once", "type = \"quorum\"\n message_ttl = 0\n overflow = \"reject-publish\"\n dead_letter_strategy = \"at-least-once\"", func(t *testing.T, q string) {
			v.Publish("", q, "m")
			wantDead(t, q, "expired", "m")
			v.API("DELETE", "bindings/%v/e/dlx/q/"+q+"-dead/"+q, nil)
			v.Publish("", q, "held")
			acctest.Eventually(t, "the dead letter is held", func() bool {
				state, err := v.Client().QueueWithTotals(t.Context(), v.Name, q)
				return err == nil && state.Totals.Held() == 1
			})
		}},
		{"not-durable", "durable = false", func(t *testing.T, q string) {
			if v.Queue(q).Durable {
				t.Error("the queue is durable")
			}
		}},
	}
	config := ""
	queueAndRoute := func(q, settings string) string {
		return route(q+"-dead", "exchange = \"dlx\"\n routing_key = \""+q+"\"") + ttlQueue(q, settings+"\n dead_letter = rabbitmq_dead_letter_route."+q+"-dead.target")
	}
	for _, c := range cases {
		config += queueAndRoute(c.queue, c.settings)
	}
	w.Write(config).Apply().OK()
	for _, c := range cases {
		t.Log(c.queue)
		c.check(t, c.queue)
	}

	acctest.NewWorkspace(v).Write(queueAndRoute("classic", "expires = \"10s\"\n message_ttl = \"1h\"")+queueAndRoute("quorum", "expires = \"10s\"\n type = \"quorum\"")).
		Apply().OK().Warns("can expire before its messages do", `expires = "10s"`)
	for _, q := range []string{"classic", "quorum"} {
		v.Publish("", q, "m")
		v.AwaitReady(q, 1)
	}
	for _, q := range []string{"classic", "quorum"} {
		acctest.Eventually(t, q+" has expired", func() bool { status, _ := v.Try("GET", "queues/%v/"+q, nil); return status == 404 })
		wantDead(t, q, "expired")
	}
}
