package provider_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// TestAccValidate checks that each mistake fails validate, at its attribute and with the fix.
func TestAccValidate(t *testing.T) {
	_, w := start(t)
	const queue, route = `"rabbitmq_ttl_queue"`, `"rabbitmq_dead_letter_route"`
	const quorum, dlx = "type = \"quorum\"\n", "dead_letter = { exchange = \"x\" }\n"
	long := strings.Repeat("x", 256)
	// The last line of each body is the one at fault.
	cases := []struct{ kind, body, fix string }{
		{queue, `message_ttl = -1`, "it is negative"},
		{queue, `message_ttl = "5 minutes"`, `"minutes" is not a unit`},
		{queue, `message_ttl = 1.5`, "whole number of milliseconds"},
		{queue, `message_ttl = "3651d"`, `at most "3650d"`},
		{queue, `expires = 0`, "Use 1 or more"},
		{queue, `max_length = -1`, "leave it unset"},
		{queue, `max_length_bytes = -1`, "leave it unset"},
		{queue, `max_priority = 256`, "at most 255"},
		{queue, `overflow = "Reject_Publish"`, `Did you mean "reject-publish"`},
		{queue, `overflow = "reject-publish-dlx"`, "Set dead_letter"},
		{queue, `type = "Quorum "`, `Did you mean "quorum"`},
		{queue, `type = "stream"`, "classic, quorum"},
		{queue, quorum + dlx + `overflow = "reject-publish-dlx"`, "Use reject-publish or drop-head"},
		{queue, quorum + dlx + `dead_letter_strategy = "at-least-once"`, `Set overflow = "reject-publish"`},
		{queue, quorum + "overflow = \"reject-publish\"\n" + `dead_letter_strategy = "at-least-once"`, "Set dead_letter"},
		{queue, quorum + `max_priority = 5`, "make this a classic queue"},
		{queue, quorum + `durable = false`, "Set durable = true"},
		{queue, quorum + `delivery_limit = -2`, "-1 for none"},
		{queue, "type = \"classic\"\n" + `delivery_limit = 1`, "make this a quorum queue"},
		{queue, `dead_letter = { exchange = "x", routing_key = "` + long + `" }`, "at most 255"},
		{queue, `dead_letter = { exchange = "` + long + `" }`, "at most 255"},
		{queue, `arguments = { "x-mesage-ttl" = 5 }`, "set message_ttl"},
		{queue, `arguments = { "message-ttl" = 5 }`, "set message_ttl"},
		{queue, `arguments = { "x-dead-letter-exchange" = "x" }`, "set dead_letter"},
		{queue, `arguments = { "x-queue-type" = "quorum" }`, "set type"},
		{queue, `arguments = { "x-consumer-timeout" = "1000" }`, "without quotes"},
		{queue, `arguments = { "x-consumer-timout" = 1000 }`, `Did you mean "x-consumer-timeout"`},
		{queue, `arguments = jsonencode({ a = 1 })`, "without jsonencode"},
		{queue, `bindings = [{ exchange = "" }]`, "takes no bindings"},
		{queue, `bindings = [{ exchange = "x", key = "k" }]`, `"key" is not an attribute`},
		{queue, `bindings = [{ routing_key = "k" }]`, "no exchange"},
		{queue, `bindings = { exchange = "x" }`, "not a list"},
		{queue, `bindings = [{ exchange = "x", arguments = { "x-match" = "ALL" } }]`, `Did you mean "all"`},
		{queue, `name = ""`, "empty"},
		{queue, `name = "amq.q"`, "Rename"},
		{queue, `name = "q\n"`, "line break"},
		{queue, `name = ".."`, "Pick another name"},
		{queue, `name = "` + long + `"`, "Shorten it"},
		{queue, `vhost = ""`, "empty"},
		{route, `exchange = "amq.dlx"`, "Rename"},
		{route, `exchange = ""`, "empty"},
		{route, `exchange_type = "direct"` + "\n" + `routing_key = null`, "Set routing_key"},
		{route, `routing_key = "` + long + `"`, "Shorten it"},
		{route, `reasons = ["expire"]`, `Did you mean "expired"`},
		{route, `reasons = []`, "at least one"},
		{route, "reasons = [\"expired\"]\n" + `exchange_type = "topic"`, "Remove exchange_type"},
		{route, `message_ttl = "11000d"`, "ten years"},

		{queue, `message_ttl = "3650d"`, ""},
		{queue, `name = "AMQ.q"`, ""},
		{queue, `arguments = { "x-message-deduplication" = true, "x-cache-ttl" = 5, "x-queue-leader-locator" = "balanced" }`, ""},
		{queue, quorum + "dead_letter = var.unknown\n overflow = var.unknown\n" + `dead_letter_strategy = "at-least-once"`, ""},
		{queue, "type = var.unknown\n name = var.unknown\n message_ttl = var.unknown\n arguments = var.unknown\n bindings = var.unknown\n delivery_limit = 1", ""},
		{queue, `bindings = [var.unknown, { exchange = var.unknown, arguments = { a = var.unknown } }]`, ""},
		{route, "exchange_type = \"direct\"\n routing_key = var.unknown\n reasons = var.unknown", ""},
		{route, `exchange = "amq.fanout"`, ""},
	}
	config := "variable \"unknown\" {}\n"
	for i, c := range cases {
		required := map[string][]string{queue: {"name"}, route: {"queue", "exchange"}}[c.kind]
		body := c.body
		for _, name := range required {
			if !strings.HasPrefix(c.body, name+" =") && !strings.Contains(c.body, "\n "+name+" =") {
				body = name + " = \"n\"\n" + body
			}
		}
		config += fmt.Sprintf("resource %s \"case%d\" {\n%s\n}\n", c.kind, i, body)
	}
	result := w.Write(config).Validate()
	for i, c := range cases {
		found := slices.DeleteFunc(slices.Clone(result.Diagnostics), func(d acctest.Diagnostic) bool {
			return !strings.HasSuffix(d.Snippet.Context, fmt.Sprintf(`"case%d"`, i))
		})
		line := c.body[strings.LastIndex(c.body, "\n")+1:]
		right := c.fix == "" && len(found) == 0 ||
			len(found) == 1 && found[0].Severity == "error" && strings.Contains(found[0].String(), c.fix) && c.fix != "" && found[0].Snippet.Code == line
		if !right {
			t.Errorf("%s\ngave %v\nwant %q", c.body, found, c.fix)
		}
	}
}
