package provider_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// deadLetterTo writes a dead_letter attribute with a key.
func deadLetterTo(exchange, key string) string {
	return fmt.Sprintf("\n dead_letter = { exchange = %q, routing_key = %q }\n", exchange, key)
}

// boundTo writes a bindings attribute with one binding.
func boundTo(exchange, key string) string {
	return fmt.Sprintf("\n bindings = [{ exchange = %q, routing_key = %q }]\n", exchange, key)
}

func TestAccPlanWarnsOfBrokenPaths(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("foreign", topology.Classic, topology.Table{
		"x-message-ttl": topology.Int(1000), "x-dead-letter-exchange": topology.String(""), "x-dead-letter-routing-key": topology.String("loop"),
	})
	v.API("PUT", "policies/%v/p", acctest.JSON{"pattern": "^covered$", "definition": acctest.JSON{"dead-letter-exchange": "gone"}})
	const routed = "dead_letter = { exchange = rabbitmq_dead_letter_route.dead.exchange"
	w.Write(route("dead", deadRoute) + route("rejects", `exchange = "why"
		reasons = ["rejected"]`) +
		ttlQueue("missing", deadLetterTo("nowhere", "k")) +
		ttlQueue("covered", "") +
		ttlQueue("mistyped", routed+`, routing_key = "dead2" }`) +
		ttlQueue("keyless", routed+"}"+boundTo("amq.topic", "order.*")) +
		ttlQueue("partly", routed+"}"+boundTo("amq.topic", "*")) +
		ttlQueue("expiring", "message_ttl = 1000\n dead_letter = rabbitmq_dead_letter_route.rejects.target") +
		ttlQueue("loop", "message_ttl = 1000"+deadLetterTo("", "foreign")))

	r := w.Plan().OK().
		Warns(`"missing"`, "exchange_missing", `"nowhere"`, "dead_letter =").
		Warns(`"covered"`, "exchange_missing", `policy "p"`).
		Warns(`"mistyped"`, "(unroutable)", `key "dead2"`, `include "dead"`).
		Warns(`"keyless"`, "(unroutable)", `"order.*"`).
		Warns(`"partly"`, "some_keys_unroutable").
		Warns(`"expiring"`, "reason_unroutable", `"expired"`).
		Warns("(cycle)", `"loop" -> "foreign" -> "loop"`)
	if len(r.Diagnostics) != 7 {
		t.Errorf("want one warning for each queue, got %q", r.Diagnostics)
	}

	w.Write(ttlQueue("missing", deadLetterTo("nowhere", "k"))).Apply().Fails(`Exchange "nowhere" does not exist`, "drop every dead letter")
	v.WantObjects("queue foreign", "policy p")
}

func TestAccSoundPathsPlanSilently(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("app", topology.Classic, nil)
	v.Bind("amq.topic", "app.*", "app")
	w.Write(route("dead", `exchange = "dlx"
		exchange_type = "topic"`) + `
		resource "rabbitmq_ttl_queue" "shared" {
			count       = 4
			vhost       = local.vhost
			name        = "shared${count.index}"
			message_ttl = "1m"
			dead_letter = rabbitmq_dead_letter_route.dead.target
			bindings    = [{ exchange = "amq.topic", routing_key = "s${count.index}.#" }]
		}
		` +
		ttlQueue("discards", "message_ttl = 1000") +
		ttlQueue("delay", "message_ttl = 1000\n dead_letter = { exchange = \"amq.topic\" }"+boundTo("amq.fanout", "")) +
		// Neither refers to the other.
		ttlQueue("work", deadLetterTo("amq.direct", "wait")+boundTo("amq.direct", "work")) +
		ttlQueue("wait", "message_ttl = 50"+deadLetterTo("amq.direct", "work")+boundTo("amq.direct", "wait")) +
		ttlQueue("relies", deadLetterTo("amq.topic", "app.dead")))
	w.Apply().Silent()
	w.Plan().Silent().Changes()

	v.Publish("amq.direct", "work", "again")
	if err := v.Hold("work").Reject(false); err != nil {
		t.Fatal(err)
	}
	if d := v.WantMessages("work", "again")[0]; d.Headers["x-last-death-queue"] != "wait" {
		t.Errorf("the message came back with headers %v", d.Headers)
	}

	v.API("DELETE", "queues/%v/app", nil)
	r := w.Plan().OK().Changes().Warns(`"relies"`, "(unroutable)")
	if slices.ContainsFunc(r.Diagnostics, func(d acctest.Diagnostic) bool { return d.Address != "rabbitmq_ttl_queue.relies" }) {
		t.Errorf("other queues are warned of: %q", r.Diagnostics)
	}
}

func TestAccPlanFollowsPlainResourcesAndPolicies(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("app", topology.Classic, nil)
	v.Bind("amq.topic", "app.*", "app")
	// The queues dead-letter to each other's exchanges, and their bindings are planned last.
	const retry = `
		locals { next = { work = "wait", wait = "work" } }
		resource "rabbitmq_exchange" "x" {
			for_each = local.next
			vhost    = local.vhost
			name     = each.key
			settings {
				type    = "direct"
				durable = true
			}
		}
		resource "rabbitmq_ttl_queue" "q" {
			for_each    = local.next
			vhost       = local.vhost
			name        = each.key
			message_ttl = each.key == "wait" ? 50 : null
			dead_letter = { exchange = rabbitmq_exchange.x[each.value].name }
		}
		resource "rabbitmq_binding" "b" {
			for_each         = local.next
			vhost            = local.vhost
			source           = rabbitmq_exchange.x[each.key].name
			destination      = rabbitmq_ttl_queue.q[each.key].name
			destination_type = "queue"
			routing_key      = "job"
		}
		`
	w.Write(retry).Apply().Silent()
	v.Publish("work", "job", "again")
	if err := v.Hold("work").Reject(false); err != nil {
		t.Fatal(err)
	}
	v.WantMessages("work", "again")

	r := w.Write(retry+
		ttlPolicy("early", `queues = ["not yet"]`+deadLetterTo("nowhere", "k"))+
		ttlPolicy("keyless", "queues = [\"app\"]\n dead_letter = { exchange = \"work\" }")+`
		resource "rabbitmq_queue" "plain" {
			vhost = local.vhost
			name  = "plain"
			settings {
				durable   = true
				arguments = { "x-dead-letter-exchange" = "work", "x-dead-letter-routing-key" = "jbo" }
			}
		}`).Plan().OK().
		Warns(`policy "early"`, "exchange_missing", "dead_letter =").
		Warns(`queue "app"`, "(unroutable)", `policy "keyless"`).
		Warns(`queue "plain"`, "(unroutable)", `"jbo"`)
	if len(r.Diagnostics) != 3 {
		t.Errorf("want three warnings, got %q", r.Diagnostics)
	}
}
