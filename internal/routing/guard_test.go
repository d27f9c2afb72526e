package routing

import (
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestGuards(t *testing.T) {
	t.Parallel()
	// Each case removes its first binding.
	route := func(t topology.ExchangeType, key string, arguments ...any) *vhost {
		return newVhost().exchange("x", t, arguments...).queue("dead").bind("x", "dead", key)
	}
	for name, c := range map[string]struct {
		*vhost
		dependents, stranded string
	}{
		"by key, or with none": {
			route("direct", "k").queue("c", dlx, "x", dlk, "k").queue("b", dlx, "x", dlk, "j").queue("a", dlx, "x").queue("d"), "a c", "a c",
		},
		"by policy":              {route("fanout", "").queue("a").queue("b").policy("p", "^a", 0, "dead-letter-exchange", "x"), "a", "a"},
		"another queue takes it": {route("direct", "k").queue("a", dlx, "x").bind("x", "new", "k"), "a", ""},
		"another takes some":     {route("topic", "a.#").queue("a", dlx, "x").queue("b", dlx, "x", dlk, "a.b").bind("x", "new", "a.*"), "a b", "a"},
		"others take all":        {route("topic", "a.#").queue("a", dlx, "x").bind("x", "new", "a").bind("x", "new", "a.*.#"), "a", ""},
		"an alternate takes it":  {route("direct", "k", "alternate-exchange", "y").exchange("y", "fanout").bind("y", "new", "").queue("a", dlx, "x"), "a", ""},
		"from upstream": {
			route("fanout", "").exchange("up", "direct").chain("up", "x", "k").queue("a", dlx, "up", dlk, "k").queue("b", dlx, "up", dlk, "j"), "a", "a",
		},
		"as an alternate by policy": {
			route("fanout", "").exchange("up", "direct").policy("p", "^up", 0, "alternate-exchange", "x").queue("a", dlx, "up"), "a", "a",
		},
		"plugin type": {route("x-random", "k").bind("x", "new", "k").queue("a", dlx, "x", dlk, "j"), "a", "a"},
		"publisher's headers": {
			newVhost().exchange("x", "headers").bind("x", "dead", "", "h", 1).bind("x", "new", "", "h", 2).queue("a", dlx, "x"), "a", "a",
		},
		"another reason stays": {
			newVhost().exchange("x", "headers").byReason("x", "dead", "expired").byReason("x", "new", "rejected").queue("a", dlx, "x"), "a", "a",
		},
		"the same reason stays": {
			newVhost().exchange("x", "headers").byReason("x", "dead", "expired").byReason("x", "new", "expired").queue("a", dlx, "x"), "a", "",
		},
		"one queue's dead letters": {
			newVhost().exchange("x", "headers").byReason("x", "dead", "expired", headerLastDeathQueue, "b").queue("a", dlx, "x").queue("b", dlx, "x"), "b", "b",
		},
	} {
		if got := strings.Join(Dependents(c.Snapshot, c.Bindings[:1]), " "); got != c.dependents {
			t.Errorf("%s: dependents are %q, want %q", name, got, c.dependents)
		}
		if got := strings.Join(Stranded(c.Snapshot, c.Bindings[:1]), " "); got != c.stranded {
			t.Errorf("%s: stranded are %q, want %q", name, got, c.stranded)
		}
	}
}
