package routing

import (
	"slices"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// crawl asks the model about a queue, with the snapshot as the broker, and returns what it looked up.
func crawl(m *Model, broker topology.Snapshot, queue string) (findings []Finding, asked []Need) {
	for {
		findings, needs := m.Broken(queue)
		if len(needs) == 0 {
			return findings, asked
		}
		for _, n := range needs {
			found := topology.Snapshot{Version: broker.Version}
			found.Policies = those(broker.Policies, func(topology.Policy) bool { return n.Kind == NeedPolicies })
			found.Queues = those(broker.Queues, func(q topology.Queue) bool { return n == Need{NeedQueue, q.Name} })
			found.Exchanges = those(broker.Exchanges, func(x topology.Exchange) bool { return n == Need{NeedExchange, x.Name} })
			found.Bindings = those(broker.Bindings, func(b topology.Binding) bool {
				return n == Need{NeedBindingsFrom, b.Source} || n == Need{NeedBindingsTo, b.Destination} && !b.ToExchange
			})
			m.Learn(n, found)
		}
		asked = append(asked, needs...)
	}
}

func those[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func TestPlanLaysChangesOverTheBroker(t *testing.T) {
	t.Parallel()
	all := func(v *vhost) Change {
		return Change{Queues: v.Queues, Exchanges: v.Exchanges, Bindings: v.Bindings, Policies: v.Policies}
	}
	keyed, keyless := newVhost().queue("q", dlx, "x", dlk, "k").Queues, newVhost().queue("q", ttl, 5, dlx, "x").Queues
	bare := newVhost().exchange("x", "direct")
	stale := withRoute("direct", "k").queue("q", dlx, "x").bind("in", "q", "k").bind("in", "q", "old")
	for name, c := range map[string]struct {
		broker *vhost
		change Change
		want   string
	}{
		"all planned":             {newVhost(), all(withRoute("direct", "k").queue("q", dlx, "x", dlk, "k")), ""},
		"a planned route's key":   {newVhost(), all(withRoute("direct", "j").queue("q", dlx, "x", dlk, "k")), "q:unroutable"},
		"nothing planned":         {newVhost(), Change{Queues: keyed}, "q:exchange_missing"},
		"bindings may follow":     {newVhost(), Change{Queues: keyed, OpenExchanges: bare.Exchanges}, ""},
		"none followed":           {bare, Change{Queues: keyed, OpenExchanges: bare.Exchanges}, "q:unroutable"},
		"keys may follow":         {withRoute("direct", "k"), Change{Queues: keyless, OpenQueues: []string{"q"}}, ""},
		"no key would do":         {bare, Change{Queues: keyless, OpenQueues: []string{"q"}}, "q:unroutable"},
		"no key mends a reason":   {newVhost().exchange("x", "headers").byReason("x", "dead", "rejected"), Change{Queues: keyless, OpenQueues: []string{"q"}}, "q:reason_unroutable!"},
		"a stale binding":         {stale, Change{}, "q:some_keys_unroutable!"},
		"which the plan removes":  {stale, Change{Unbound: stale.Bindings[2:]}, ""},
		"an unknown binding":      {bare, Change{Queues: keyed, OpenSources: []string{"x"}}, ""},
		"a policy is dropped":     {newVhost().queue("q").policy("p", "^q", 0, "dead-letter-exchange", "y"), Change{Dropped: []topology.Policy{{Name: "p"}}}, ""},
		"an unknown key":          {bare, all(newVhost().queue("q", dlx, "x", dlk, topology.Unknown)), ""},
		"an unknown exchange":     {newVhost(), all(newVhost().queue("q", dlx, topology.Unknown)), ""},
		"an unknown alternate":    {newVhost(), all(newVhost().exchange("x", "direct", "alternate-exchange", topology.Unknown).queue("q", dlx, "x")), ""},
		"a policy is replaced":    {withRoute("fanout", "").queue("q").policy("p", "^q", 0, "dead-letter-exchange", "y"), all(newVhost().policy("p", "^q", 0, "dead-letter-exchange", "x")), ""},
		"a cycle through another": {newVhost().queue("r", ttl, 5, dlx, "", dlk, "q"), all(newVhost().queue("q", ttl, 5, dlx, "", dlk, "r")), "q:cycle"},
	} {
		// The change may come before or after the model has read the broker.
		for _, readFirst := range []bool{false, true} {
			m := NewModel()
			if readFirst {
				crawl(m, c.broker.Snapshot, "q")
			}
			m.Plan(c.change)
			if found, _ := crawl(m, c.broker.Snapshot, "q"); summary(found) != c.want {
				t.Errorf("%s (read first: %t): found %q, want %q", name, readFirst, summary(found), c.want)
			}
		}
	}
}

func TestPlanIsSilentOnSoundRetries(t *testing.T) {
	t.Parallel()
	for _, v := range []*vhost{ladder(topology.Quorum, ttl, 5, "x-max-length", 5), retry(topology.Quorum)} {
		for _, q := range v.Queues {
			if found, _ := crawl(NewModel(), v.Snapshot, q.Name); len(found) > 0 {
				t.Errorf("found %+v", found)
			}
		}
	}
}

func TestPlanReadsOnlyThePath(t *testing.T) {
	t.Parallel()
	s := largeVhost(1000)
	for _, q := range s.Queues[:20] {
		_, asked := crawl(NewModel(), s, q.Name)
		if len(asked) > 12 {
			t.Errorf("the path of %s took %v", q.Name, asked)
		}
	}
}
