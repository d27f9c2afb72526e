package topology_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	. "github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology" //nolint:revive,staticcheck // The tables read better without the prefix.
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "20000": 20000, " 20 S ": 20000, "1h30m": 5400000, "1.5h": 5400000, "1H 30M": 5400000, "010": 10,
		"7d": 604800000, "60d": 5184000000, "250ms": 250, ".5s": 500, "0.001s": 1, "20\u00a0s": 20000,
	} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("ParseDuration(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for text, cause := range map[string]string{
		"": "empty", "-5s": "negative", "1.5": "whole number", "1h30": "30 has no unit", "20 000": "20 has no unit",
		"5 minutes": `"minutes" is not a unit`, "1,5s": `"," is not a unit`, "s": "a number should", "1e3": "not a unit",
		"99999999999999999999d": "too long", strings.Repeat("1s", 51): "at most 100",
	} {
		if _, err := ParseDuration(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseDuration(%q) = %v; want %q", text, err, cause)
		}
	}
}

func TestDurationSpellingsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ms := rapid.Int64Min(0).Draw(t, "ms")
		for _, text := range []string{FormatDuration(ms), strings.ToUpper(FormatDuration(ms)), fmt.Sprint(ms), fmt.Sprintf("%d.%03d s", ms/1000, ms%1000)} {
			if got, err := ParseDuration(text); err != nil || got != ms {
				t.Fatalf("ParseDuration(%q) = %d, %v", text, got, err)
			}
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"1h30m", "20000", "1.5 D", "-1", ".5s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ms, err := ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := ParseDuration(FormatDuration(ms)); ms < 0 || err != nil || again != ms {
			t.Fatalf("%q gave %d, then %d, %v", text, ms, again, err)
		}
	})
}

func TestTablesSurviveJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, n := rapid.String().Draw(t, "text"), rapid.Int64().Draw(t, "n")
		table := Table{"s": String(text), "n": Int(n), "quoted": String(fmt.Sprint(n)), "nested": Table{text: List([]Value{Bool(true), String(text)})}.Value()}
		data, err := json.Marshal(table)
		var back Table
		if err != nil || json.Unmarshal(data, &back) != nil || !back.Equal(table) || !back["s"].Is(text) {
			t.Fatalf("%v came back as %v (%v)", table, back, err)
		}
	})
}

func TestMisspeltArgument(t *testing.T) {
	for key, want := range map[string]string{
		"x-mesage-ttl": "x-message-ttl", "message-ttl": "x-message-ttl", "X_Message_TTL": "x-message-ttl", "x-ttl": "x-message-ttl",
		"x-deadletter-exchange": "x-dead-letter-exchange", "x-expire": "x-expires", "x-max-lnegth": "x-max-length",
		"x-message-ttl": "", "x-message-deduplication": "", "x-cache-ttl": "", "x-cache-size": "", "owner": "", "x-max-hops": "",
	} {
		if got, _ := MisspeltArgument(key); got != want {
			t.Errorf("MisspeltArgument(%q) = %q, want %q", key, got, want)
		}
	}
}

func TestRulesSayNothingOfUnknownValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := Queue{Type: rapid.SampledFrom([]QueueType{"", Classic, Quorum}).Draw(t, "type"), Durable: true, Arguments: Table{}}
		for _, s := range rapid.SliceOf(rapid.SampledFrom(AllSettings)).Draw(t, "settings") {
			q.Arguments[s.Argument()] = Unknown
		}
		if ps := CheckQueue(q, Version{Major: 4, Minor: 2}); len(ps) > 0 {
			t.Fatal(ps)
		}
	})
}

func TestPatternsMatchBytesWithLookAhead(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"^..$", "订单", false}, {"^......$", "订单", true}, {"^订单$", "订单", true}, {"", "any", true}, {"der", "orders", true},
		{`^(?!amq\.).*`, "orders", true}, {`^(?!amq\.).*`, "amq.gen", false}, {"(", "(", false},
	} {
		if got := (Policy{Pattern: c.pattern}).MatchesName(c.name); got != c.want {
			t.Errorf("%q on %q = %v", c.pattern, c.name, got)
		}
	}
}

func TestScratchNamesFitAndDiffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Repeat("é", rapid.IntRange(0, 120).Draw(t, "length")) + rapid.StringN(1, 5, 14).Draw(t, "tail")
		s := ScratchFor(name)
		if len(s.Backlog) > MaxNameBytes || !utf8.ValidString(s.Backlog) || !IsScratch(s.Traffic) || s == ScratchFor(name+"x") {
			t.Fatalf("%q gave %+v", name, s)
		}
	})
}

func TestPathOfInvertsBindings(t *testing.T) {
	for _, p := range []Path{
		{}, {RoutingKey: String("")}, {RoutingKey: String("k")}, {Type: Topic}, {Type: Fanout, RoutingKey: String("k")},
		{Reasons: []string{ReasonExpired, ReasonMaxLen}},
	} {
		p.Exchange = "x"
		p = p.WithDefaults()
		if got, ok := PathOf(p.NewExchange("/"), p.Bindings("/", "q")); !ok || fmt.Sprint(got) != fmt.Sprint(p) {
			t.Errorf("%+v came back as %+v, %v", p, got, ok)
		}
	}
}
