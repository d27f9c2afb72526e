package topology_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology" //nolint:revive,staticcheck // The tables read better without the prefix.
)

func TestQueueNamesRoundTripThroughThePattern(t *testing.T) {
	name := rapid.StringOfN(rapid.RuneFrom([]rune(`ab|\()^$.*?:[]{}+ #é订`)), 1, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		names, probe := rapid.SliceOfN(name, 1, 6).Draw(t, "names"), name.Draw(t, "probe")
		pattern := PatternFor(names)
		if back, ok := NamesOf(pattern); !ok || !slices.Equal(back, slices.Compact(slices.Sorted(slices.Values(names)))) {
			t.Fatalf("%q came back as %q, %v", pattern, back, ok)
		}
		// The extra group sends the pattern through the regular expression engine.
		for _, p := range []Policy{{Pattern: pattern}, {Pattern: "(" + pattern + ")"}} {
			if !p.MatchesName(names[0]) || p.MatchesName(probe) != slices.Contains(names, probe) {
				t.Fatalf("%q is wrong on %q or %q", p.Pattern, names[0], probe)
			}
		}
	})
	for _, pattern := range []string{"^orders$", "^(?:a.b)$", `^(?:\d)$`, "^(?:b|a)$", "^(?:a|)$", "^(?:)$", "^(?:a)|(b)$", ""} {
		if names, ok := NamesOf(pattern); ok {
			t.Errorf("%q was read as %q", pattern, names)
		}
	}
}

func TestCheckPolicy(t *testing.T) {
	v3, v4 := Version{Major: 3, Minor: 13}, Version{Major: 4, Minor: 2}
	ttl := Table{"message-ttl": Int(5)}
	for _, c := range []struct {
		policy  Policy
		version Version
		kind    Kind
		phrase  string
	}{
		{Policy{}, v4, Refused, "sets nothing"},
		{Policy{Definition: Table{"message-ttl": Int(MaxTTL + 1)}}, v4, Harmful, "ten years"},
		{Policy{Definition: Table{"x-message-ttl": Int(5)}}, v4, Ignored, `"message-ttl"`},
		{Policy{Definition: Table{"mesage-ttl": Int(5)}}, v4, Ignored, `"message-ttl"`},
		{Policy{Definition: Table{"max-priority": Int(5)}}, v4, Refused, "x-max-priority"},
		{Policy{Definition: Table{"delivery-limit": Int(-1)}}, v3, Refused, "needs RabbitMQ 4.0"},
		{Policy{Definition: Table{"ha-mode": String("all")}}, v4, Refused, "mirrored"},
		{Policy{Definition: Table{"max-age": String("7d")}}, v4, Refused, "7D"},
		{Policy{Operator: true, Definition: Table{"dead-letter-exchange": String("x")}}, v4, Refused, "ordinary policy"},
		{Policy{ApplyTo: ApplyToClassic, Definition: Table{"delivery-limit": Int(1)}}, v4, Ignored, "skip the whole policy"},
		{Policy{ApplyTo: ApplyToQuorum, Definition: Table{"overflow": String(RejectPublishDLX)}}, v4, Ignored, "do not support"},
		{Policy{ApplyTo: "queue", Definition: ttl}, v4, Refused, `"queues"`},
		{Policy{Pattern: "*", Definition: ttl}, v4, Ignored, "regular expression"},
	} {
		if ps := CheckPolicy(c.policy, c.version); len(ps) != 1 || ps[0].Kind != c.kind || !strings.Contains(ps[0].Error(), c.phrase) {
			t.Errorf("%+v: got %#v, want kind %d with %q", c.policy, ps, c.kind, c.phrase)
		}
	}
	for _, key := range []string{
		"alternate-exchange", "federation-upstream", "federation-upstream-set", "federation-upstream-pattern", "routing-key", "shards-per-node",
		"consumer-timeout", "queue-mode", "queue-version", "queue-leader-locator", "target-group-size", "initial-cluster-size", "ha-mode", "ha-sync-batch-size",
	} {
		if ps := CheckPolicy(Policy{Definition: Table{key: Unknown}}, v3); len(ps) > 0 {
			t.Errorf("%s: %v", key, ps)
		}
	}
}

func TestExposuresCoverEveryOutcomeOfATie(t *testing.T) {
	policy := func(name string, priority int64, definition Table) Policy {
		return Policy{Name: name, ApplyTo: ApplyToQueues, Priority: priority, Definition: definition}
	}
	routed := Table{"dead-letter-exchange": String("x")}
	s := Snapshot{
		Queues:   []Queue{{Name: "q", Type: Classic, Policy: "ours"}},
		Policies: []Policy{policy("ours", 1, routed), policy("same", 0, routed), policy("short", 0, Table{"max-length": Int(3)})},
	}
	want := []Exposure{{"q", Classic, OverLength, "max-length", 3}, {"q", Classic, NoDeadLettering, "dead-letter-exchange", 0}}
	if got := (PolicyChange{Policy: Policy{Name: "ours"}, Remove: true}).Exposures(s); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyShorterRetentionExposesAStream(t *testing.T) {
	s := Snapshot{Queues: []Queue{{Name: "s", Type: Stream, Arguments: Table{"x-max-age": String("2D")}}}}
	for age, want := range map[string]int{"47h": 1, "48h": 0, "1M": 0} {
		c := PolicyChange{Policy: Policy{Name: "p", ApplyTo: ApplyToStreams, Definition: Table{"max-age": String(age)}}}
		if got := c.Exposures(s); len(got) != want {
			t.Errorf("%s: %v", age, got)
		}
	}
}

func TestANamedQueueHasRivalsBeforeItExists(t *testing.T) {
	ttl := Table{"message-ttl": Int(5)}
	ours := Policy{Name: "ours", Pattern: PatternFor([]string{"later"}), ApplyTo: ApplyToQueues, Definition: ttl}
	for _, c := range []struct {
		applyTo  string
		priority int64
		want     []string
	}{
		{ApplyToAll, 0, []string{`Policy "ours" ties with policy "theirs"`}},
		{ApplyToQueues, 1, []string{`Policy "ours" loses to policy "theirs"`}},
		{ApplyToQueues, -1, nil},
		{ApplyToQuorum, 1, nil}, // The queue may turn out classic.
	} {
		theirs := Policy{Name: "theirs", Pattern: ".*", ApplyTo: c.applyTo, Priority: c.priority, Definition: ttl}
		var got []string
		for _, conflict := range (PolicyChange{Policy: ours}).Conflicts(Snapshot{Policies: []Policy{theirs}}) {
			got = append(got, conflict.Summary)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("against %s at priority %d: got %q, want %q", c.applyTo, c.priority, got, c.want)
		}
	}
}
