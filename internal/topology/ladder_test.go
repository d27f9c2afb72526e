package topology_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestLadderLayoutCanBeReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(
			rapid.StringMatching(`[a-z.@/ 订-]{1,20}`),
			rapid.SampledFrom([]string{strings.Repeat("x", topology.MaxLadderName), "a.ladder.rung-1.wait-5s", "a.ladder", "a.tf-rebuild"}),
		).Draw(t, "name")
		l := topology.Ladder{
			Name: topology.LadderName(name), Type: rapid.SampledFrom([]topology.QueueType{topology.Classic, topology.Quorum}).Draw(t, "type"),
			Delays:  rapid.SliceOfN(rapid.Int64Range(0, topology.MaxTTL), 1, topology.MaxDelays).Draw(t, "delays"),
			Version: topology.Version{Major: 4},
		}
		layout := l.Layout(topology.Past{Steps: rapid.IntRange(0, topology.MaxDelays).Draw(t, "steps")})
		if got := l.Name.DelaysOf(layout.Bindings); !slices.Equal(got, l.Delays) {
			t.Fatalf("the bindings give delays %v", got)
		}
		if got, ok := topology.LadderAt(topology.String(layout.Exchanges[len(layout.Exchanges)-1].Name)); !ok || got != l.Name {
			t.Fatalf("the last exchange is the entry of %q", got)
		}
		for _, r := range l.Rungs() {
			for _, name := range []string{r.Name(), topology.ScratchFor(r.Name()).Backlog} {
				if got, ok := topology.RungNamed(name); !ok || got != r || len(name) > topology.MaxNameBytes {
					t.Fatalf("%q is rung %v, want %v", name, got, r)
				}
			}
		}
		for _, q := range layout.Queues {
			if problems := topology.CheckQueue(q, l.Version).AtLeast(topology.Ignored); len(problems) > 0 {
				t.Fatalf("%q: %v", q.Name, problems)
			}
		}
	})
}
