package faults

import (
	"slices"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// subject is a resource of several objects, before and after an update.
type subject struct {
	typeName      string
	first, second object
	// queue is given messages during the update.
	queue string
}

// bindings writes the dynamic attribute as Terraform sends it.
func bindings(keys ...string) object {
	var values, kinds []any
	for _, key := range keys {
		values = append(values, object{"exchange": "amq.topic", "routing_key": key})
		kinds = append(kinds, []any{"object", object{"exchange": "string", "routing_key": "string"}})
	}
	return object{"value": values, "type": []any{"tuple", kinds}}
}

func ttlQueue(kind string) subject {
	base := object{"name": "q", "type": kind, "allow_rebuild": true}
	return subject{
		typeName: "rabbitmq_ttl_queue", queue: "q",
		first:  with(base, object{"message_ttl": "1h", "bindings": bindings("kept", "old")}),
		second: with(base, object{"message_ttl": "2h", "bindings": bindings("kept", "new")}),
	}
}

var route = subject{
	typeName: "rabbitmq_dead_letter_route", queue: "dead",
	first:  object{"queue": "dead", "exchange": "dlx", "routing_key": "old"},
	second: object{"queue": "dead", "exchange": "dlx2", "routing_key": "new"},
}

var ladder = subject{
	typeName: "rabbitmq_retry_ladder", queue: "work.parked",
	first:  object{"name": "work", "delays": []string{"1m"}},
	second: object{"name": "work", "delays": []string{"2m"}},
}

var backlog = acctest.Numbered("m", 5)

// live takes the subject from nothing through its update to nothing, and counts its messages.
// step makes each change; nil attributes destroy.
func (s subject) live(v *acctest.Vhost, step func(phase int, attributes object)) {
	step(0, s.first)
	v.Publish("", s.queue, backlog...)
	step(1, s.second)
	v.WantAll(v.Drain(s.queue), backlog)
	step(2, nil)
	v.WantObjects()
}

// liveThrough requires every step to succeed under the given provider settings.
func (s subject) liveThrough(t *testing.T, v *acctest.Vhost, settings object) {
	t.Helper()
	d := newDriver(t, v, s.typeName)
	d.settings = with(d.settings, settings)
	s.live(v, func(_ int, attributes object) {
		d.converge(attributes)
		acctest.Eventually(t, "the test's own node has caught up", func() bool {
			objects := v.Objects()
			if attributes == nil {
				return len(objects) == 0
			}
			return slices.Contains(objects, "queue "+s.queue)
		})
	})
}

// filled creates the queue and gives it the backlog.
func filled(t *testing.T, v *acctest.Vhost, s subject) *driver {
	t.Helper()
	d := newDriver(t, v, s.typeName)
	d.converge(s.first)
	v.Publish("amq.topic", "kept", backlog...)
	return d
}

// wantRebuilt checks the queue after its update.
func wantRebuilt(v *acctest.Vhost, bodies []string) {
	v.WantObjects("queue q", "binding amq.topic -kept-> q", "binding amq.topic -new-> q")
	v.WantAll(v.Drain("q"), bodies)
}
