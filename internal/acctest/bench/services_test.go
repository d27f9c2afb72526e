//go:build bench

package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// A service is a TTL queue, its inbound binding, a dead-letter exchange, a dead-letter queue and their binding.
const (
	ourServices = `
resource "rabbitmq_dead_letter_route" "s" {
  for_each    = local.services
  vhost       = local.vhost
  exchange    = "${each.key}.dlx"
  queue       = "${each.key}.dead"
  routing_key = "dead"
  queue_type  = local.type
}
resource "rabbitmq_ttl_queue" "s" {
  for_each    = local.services
  vhost       = local.vhost
  name        = each.key
  type        = local.type
  message_ttl = "20s"
  dead_letter = rabbitmq_dead_letter_route.s[each.key].target
  bindings    = [{ exchange = "amq.topic", routing_key = "${each.key}.*" }]
}`
	ordinaryServices = `
resource "rabbitmq_exchange" "dlx" {
  for_each = local.services
  vhost    = local.vhost
  name     = "${each.key}.dlx"
  settings {
    type    = "direct"
    durable = true
  }
}
resource "rabbitmq_queue" "dead" {
  for_each = local.services
  vhost    = local.vhost
  name     = "${each.key}.dead"
  settings {
    durable        = true
    arguments_json = jsonencode({ x-queue-type = local.type })
  }
}
resource "rabbitmq_binding" "dead" {
  for_each         = local.services
  vhost            = local.vhost
  source           = rabbitmq_exchange.dlx[each.key].name
  destination      = rabbitmq_queue.dead[each.key].name
  destination_type = "queue"
  routing_key      = "dead"
}
resource "rabbitmq_queue" "work" {
  for_each = local.services
  vhost    = local.vhost
  name     = each.key
  settings {
    durable = true
    arguments_json = jsonencode({
      x-queue-type              = local.type
      x-message-ttl             = 20000
      x-dead-letter-exchange    = rabbitmq_exchange.dlx[each.key].name
      x-dead-letter-routing-key = "dead"
    })
  }
}
resource "rabbitmq_binding" "work" {
  for_each         = local.services
  vhost            = local.vhost
  source           = "amq.topic"
  destination      = rabbitmq_queue.work[each.key].name
  destination_type = "queue"
  routing_key      = "${each.key}.*"
}`
	floorServices = `
resource "rabbitmq_nothing" "route" {
  for_each = local.services
  name     = "${each.key}.dead"
}
resource "rabbitmq_nothing" "queue" {
  for_each = local.services
  name     = each.key
  after    = rabbitmq_nothing.route[each.key].name
}`
)

func services(n int, queueType string) string {
	return fmt.Sprintf("locals {\n services = toset([for i in range(%d) : \"service${i}\"])\n type = %q\n}\n", n, queueType)
}

func BenchmarkServices(b *testing.B) {
	type contestant struct{ label, who, config string }
	var (
		us       = contestant{ours, ours, ourServices}
		them     = contestant{theirs, theirs, ordinaryServices}
		nothing  = contestant{floor, floor, floorServices}
		ordinary = contestant{"ours, their HCL", ours, ordinaryServices}
	)
	for _, c := range []struct {
		name, queueType string
		n               int
		net             network
		contestants     []contestant
	}{
		{"100-loopback", "classic", 100, loopback, []contestant{them, us, ordinary, nothing}},
		{"100-tls-20ms", "classic", 100, distant, []contestant{them, us, ordinary}},
		{"100-quorum", "quorum", 100, loopback, []contestant{them, us}},
		{"100-quorum-no-amqp", "quorum", 100, network{noAMQP: true}, []contestant{us}},
		{"400-loopback", "classic", 400, loopback, []contestant{them, us, nothing}},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newReport(b, theirs)
			for b.Loop() {
				var built []string
				for _, contestant := range c.contestants {
					if contestant.who == theirs && os.Getenv("CYRILGDN") == "" {
						continue
					}
					s := newSubject(b, contestant.who, plainVhost(b), c.net)
					s.Write(services(c.n, c.queueType) + contestant.config)
					r.add("apply", contestant.label, s.measure(apply...))
					if objects := s.vhost.Objects(); built == nil {
						built = objects
					} else if contestant.who != floor && !slices.Equal(objects, built) {
						b.Fatalf("%s built other objects", contestant.label)
					}
					r.add("plan", contestant.label, s.measure(plan...))
					r.add("destroy", contestant.label, s.measure(destroy...))
					s.vhost.WantObjects()
				}
			}
		})
	}
}

// plainVhost has a name that cyrilgdn/rabbitmq can put in its IDs.
func plainVhost(b *testing.B) *acctest.Vhost {
	v := acctest.NewVhost(b)
	v.API("DELETE", "vhosts/%v", nil)
	v.Name = strings.NewReplacer("/", "-", " ", "", "@", "-").Replace(v.Name)
	v.Create(nil)
	return v
}
