package topology_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestTyping(t *testing.T) {
	for _, c := range []struct {
		typing    topology.Typing
		key, text string
		want      topology.Value
	}{
		{topology.AsQueueArgument, "x-message-ttl", "60d", "5184000000"},
		{topology.AsQueueArgument, "x-delivery-limit", "-1", "-1"},
		{topology.AsQueueArgument, "x-max-length", "1s", `"1s"`},
		{topology.AsQueueArgument, "x-single-active-consumer", "True", "true"},
		{topology.AsQueueArgument, "x-dead-letter-routing-key", "404", `"404"`},
		{topology.AsQueueArgument, "x-plugin", "1", `"1"`},
		{topology.AsPolicyKey, "federation-upstream", "1", `"1"`},
		{topology.AsPolicyKey, "shards-per-node", "2", "2"},
		{topology.AsPolicyKey, "ha-params", "2", "2"},
		{topology.AsPolicyKey, "ha-params", "a@x,b@y", `["a@x","b@y"]`},
		{topology.AsMessageProperty, "delivery_mode", "2", "2"},
		{topology.AsMessageProperty, "expiration", "1000", `"1000"`},
	} {
		if got := c.typing(c.key, c.text); got != c.want {
			t.Errorf("%s = %q is sent as %s, want %s", c.key, c.text, got, c.want)
		}
	}
}

func TestTypedValuesSurviveTheirSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SampledFrom([]string{"x-message-ttl", "x-max-length", "x-single-active-consumer", "x-overflow"}).Draw(t, "key")
		v := topology.AsQueueArgument(key, rapid.OneOf(rapid.String(), rapid.StringMatching(`-?[0-9]{1,20}[sd]?|true`)).Draw(t, "text"))
		if again := topology.AsQueueArgument(key, v.Spelling()); again != v {
			t.Fatalf("%s becomes %s", v, again)
		}
	})
}
