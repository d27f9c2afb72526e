//go:build bench

package bench

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// BenchmarkMove times whole applies that move persistent 1 KiB messages, and the shovel plugin on the same queue.
// A rebuild makes two passes over the messages, so its time is halved.
func BenchmarkMove(b *testing.B) {
	for _, c := range []struct {
		queueType string
		n         int
	}{{"classic", 200_000}, {"quorum", 200_000}, {"classic", 1_000_000}} {
		b.Run(fmt.Sprint(c.queueType, "-", c.n), func(b *testing.B) {
			r := newReport(b, "shovel")
			for b.Loop() {
				s := newSubject(b, ours, acctest.NewVhost(b), loopback)
				v := s.vhost
				s.Provider(nil) // Like the shovel, without a relay in between.
				config := func(ttl string) {
					s.Write(`resource "rabbitmq_ttl_queue" "q" {
						for_each      = { a = "1h", b = %q }
						vhost         = local.vhost
						name          = each.key
						type          = %q
						message_ttl   = each.value
						allow_rebuild = true
					}`, ttl, c.queueType)
				}
				config("1h")
				s.Apply().OK()
				chunk := slices.Repeat([]amqp.Publishing{{Body: make([]byte, 1024), DeliveryMode: amqp.Persistent}}, 5000)
				for range c.n / len(chunk) {
					v.Send("", "b", chunk...)
				}

				r.add("pass", "shovel", shovel(v, v.AMQPEndpoint.String(), "b", "a", c.n))
				r.add("pass", "shovel inside the node", shovel(v, "amqp://", "a", "b", c.n))

				config("2h")
				rebuild := s.measure(apply...)
				rebuild.time /= 2
				r.add("pass", "rebuild", rebuild)
				v.AwaitReady("b", c.n)

				if !acctest.IsTofu() {
					s.WriteFile("redrive.tf", "action \"rabbitmq_redrive\" \"back\" {\n config {\n vhost = local.vhost\n queue = \"b\"\n to_queue = \"a\"\n }\n}\n")
					r.add("pass", "redrive", s.measure("apply", "-auto-approve", "-invoke=action.rabbitmq_redrive.back"))
					v.AwaitReady("a", c.n)
				}
				v.API("DELETE", "queues/%v/a", nil)
				v.API("DELETE", "queues/%v/b", nil)
			}
		})
	}
}

func shovel(v *acctest.Vhost, broker, from, to string, n int) sample {
	uri := broker + "/" + url.PathEscape(v.Name)
	start := time.Now()
	v.API("PUT", "parameters/shovel/%v/bench", acctest.JSON{"value": acctest.JSON{"src-uri": uri, "src-queue": from, "dest-uri": uri, "dest-queue": to, "ack-mode": "on-confirm"}})
	for v.Ready(to) < n && time.Since(start) < 10*time.Minute {
		time.Sleep(100 * time.Millisecond)
	}
	elapsed := time.Since(start)
	time.Sleep(time.Second) // For its last acknowledgements.
	v.API("DELETE", "parameters/shovel/%v/bench", nil)
	return sample{time: elapsed}
}
