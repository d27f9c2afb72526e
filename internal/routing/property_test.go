package routing

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestMain(m *testing.M) {
	// -rapid.seed and -rapid.checks on the command line explore further.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// forVhosts checks a property on random topologies, a few for each seed that rapid draws.
func forVhosts(t *testing.T, property func(*rapid.T, Dice, topology.Snapshot)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		d := NewDice(rapid.Uint64().Draw(t, "seed"), 0)
		for range 5 {
			property(t, d, d.Vhost(""))
		}
	})
}

func names(queues []*queue) string {
	var all []string
	for _, q := range queues {
		all = append(all, q.Name)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func TestSamplesStandForEveryKeyOfAPattern(t *testing.T) {
	forVhosts(t, func(t *rapid.T, d Dice, snapshot topology.Snapshot) {
		o, pattern := NewOracle(snapshot), d.pattern()
		key := d.fill(pattern)
		for _, q := range snapshot.Queues {
			s := o.source(o.queue(q.Name))
			if s.target == nil || s.rekeys || !topicMatches(words(pattern), words(key)) {
				continue
			}
			trials := o.fate(s, topicKeys(pattern)).trials
			if i := slices.IndexFunc(trials, func(t trial) bool { return !topicMatches(words(pattern), words(t.key)) }); i >= 0 {
				t.Fatalf("%q is no sample of %q", trials[i].key, pattern)
			}
			want := o.route(s.target, letter{key: key, queue: q.Name, reason: topology.ReasonExpired})
			if !slices.ContainsFunc(trials, func(t trial) bool {
				return t.covers(topology.ReasonExpired) && names(t.may) == names(want.may) && t.delivered == want.delivered
			}) {
				t.Fatalf("no sample of %q goes where %q does in %+v", pattern, key, snapshot)
			}
		}
	})
}

func TestCodesDoNotDependOnOrder(t *testing.T) {
	forVhosts(t, func(t *rapid.T, _ Dice, s topology.Snapshot) {
		want := summary(Analyse(s).Findings)
		slices.Reverse(s.Queues)
		slices.Reverse(s.Exchanges)
		slices.Reverse(s.Bindings)
		if got := summary(Analyse(s).Findings); got != want {
			t.Fatalf("found %q, and %q in reverse, in %+v", want, got, s)
		}
	})
}

func TestGuardsMissNoLoss(t *testing.T) {
	forVhosts(t, func(t *rapid.T, d Dice, s topology.Snapshot) {
		if len(s.Bindings) == 0 {
			return
		}
		removed, rest := []topology.Binding{pick(d, s.Bindings...)}, s
		rest.Bindings = topology.Without(s.Bindings, removed)
		dependents, stranded, before, after := Dependents(s, removed), Stranded(s, removed), NewOracle(s), NewOracle(rest)
		for _, q := range s.Queues {
			from := before.source(before.queue(q.Name))
			if from.target == nil {
				continue
			}
			l := letter{key: from.outKey(d.key()), queue: q.Name, reason: pick(d, from.conceivableReasons()...)}
			was, is := before.route(from.target, l), after.route(after.exchange(from.target.Name), l)
			if names(was.may) != names(is.may) && !slices.Contains(dependents, q.Name) || was.delivered > is.delivered && !slices.Contains(stranded, q.Name) {
				t.Fatalf("removing %v changes the way of %+v, but the guards name %q and %q in %+v", removed, l, dependents, stranded, s)
			}
		}
	})
}

func TestStrandedSeesKeysThatOnlyAnAlternateTellsApart(t *testing.T) {
	catchAll := topology.Binding{Source: "dlx", Destination: "dead"}
	s := topology.Snapshot{
		Queues: []topology.Queue{
			{Name: "work", Type: topology.Classic, Arguments: topology.Table{"x-dead-letter-exchange": topology.String("dlx")}},
			{Name: "dead", Type: topology.Classic}, {Name: "spare", Type: topology.Classic},
		},
		Exchanges: []topology.Exchange{
			{Name: "dlx", Type: topology.Fanout, Arguments: topology.Table{topology.ArgAlternateExchange: topology.String("fallback")}},
			{Name: "fallback", Type: topology.Topic},
		},
		// The alternate takes the empty key and those of one word, and no longer one.
		Bindings: []topology.Binding{catchAll, {Source: "fallback", Destination: "spare"}, {Source: "fallback", Destination: "spare", RoutingKey: "*"}},
	}
	if got := Stranded(s, []topology.Binding{catchAll}); !slices.Equal(got, []string{"work"}) {
		t.Errorf("stranded: %q", got)
	}
}

func TestPlanAgreesWithAudit(t *testing.T) {
	forVhosts(t, func(t *rapid.T, _ Dice, s topology.Snapshot) {
		audit, m := Analyse(s).Findings, NewModel()
		for _, q := range s.Queues {
			planned, _ := crawl(m, s, q.Name)
			for _, code := range []Code{ExchangeMissing, Unroutable} {
				is := func(f Finding) bool { return f.Queue == q.Name && f.Code == code }
				// A plan cannot list every queue that the default exchange leads to.
				byName := topology.InForce(q, s.Policies, s.Version).Value(topology.DeadLetterExchange).Is("")
				if atPlan := slices.ContainsFunc(planned, is); atPlan != slices.ContainsFunc(audit, is) && (atPlan || !byName) {
					t.Fatalf("the plan finds %q and the audit %q in %+v", summary(planned), summary(audit), s)
				}
			}
		}
	})
}

func TestPolicyIndexMissesNoMatch(t *testing.T) {
	t.Parallel()
	text := func(pieces ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5), func(parts []string) string { return strings.Join(parts, "") })
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := text("a", "b", "é", `\.`, ".", "?", "*", "|", "(a|ab|)", "(?:b|é)", "(?i)", "(?!a)", "[ab]", "$").Draw(t, "pattern")
		p := topology.Policy{Pattern: "^" + pattern}
		var ix policyIndex
		ix.put(p)
		for _, name := range rapid.SliceOfN(text("a", "b", "A", "é", "."), 30, 30).Draw(t, "names") {
			if p.MatchesName(name) && len(ix.candidates(name)) != 1 {
				t.Fatalf("%q matches %q and is no candidate", p.Pattern, name)
			}
		}
	})
}

func FuzzTopic(f *testing.F) {
	for _, pattern := range []string{"", ".", "#", "*", "#.#", "*.#", "a.#.b", "#.", "a*"} {
		for _, key := range []string{"", ".", "a", "a.b", "a..b", "#", "a*"} {
			f.Add(pattern, "a.*", key)
		}
	}
	f.Fuzz(func(t *testing.T, first, second, key string) {
		if len(words(key)) > 12 || len(words(first)) > 8 || len(words(second)) > 8 {
			t.Skip("the definition takes exponential time")
		}
		o := NewOracle(newVhost().exchange("x", topology.Topic).bind("x", "0", first).bind("x", "1", second).Snapshot)
		reached := o.route(o.exchange("x"), letter{key: key}).must
		for name, pattern := range map[string]string{"0": first, "1": second} {
			if got := slices.Contains(reached, o.queue(name)); got != topicMatches(words(pattern), words(key)) {
				t.Errorf("pattern %q matches key %q: %t", pattern, key, got)
			}
		}
	})
}
