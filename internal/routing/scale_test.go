package routing

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// largeVhost has services of two queues and six bindings each, in five styles.
func largeVhost(queues int) topology.Snapshot {
	v := newVhost().exchange("events", "topic").exchange("dlx", "direct").exchange("dlx.topic", "topic").exchange("dlx.headers", "headers").
		policy("all", ".*", -1, "queue-version", 2)
	for i := range queues / 2 {
		work := fmt.Sprint("svc", i)
		other, own := work+".dead", work+".dlx"
		switch i % 5 {
		case 0:
			v.queue(work, ttl, 60_000, dlx, "dlx", dlk, work).queue(other).bind("dlx", other, work)
		case 1:
			v.quorum(work, dlx, "dlx.topic").queue(other).bind("dlx.topic", other, work+".#")
		case 2:
			v.exchange(own, "fanout").queue(work, ttl, 60_000, dlx, own).queue(other, ttl, 1000, dlx, "events").bind(own, other, "")
		case 3:
			v.policy(work, "^("+work+")$", 0, "message-ttl", 1000, "dead-letter-exchange", own).
				exchange(own, "direct").queue(work).queue(other).bind(own, other, "mistyped")
		case 4:
			v.queue(work, ttl, 60_000, dlx, "dlx.headers").queue(other).byReason("dlx.headers", other, "expired", headerLastDeathQueue, work)
		}
		for _, key := range []string{".created", ".updated.*", ".deleted.#", ".*.retry", ".moved"} {
			v.bind("events", work, work+key)
		}
	}
	return v.Snapshot
}

func BenchmarkAudit(b *testing.B) {
	for _, queues := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprintf("%d queues %d bindings", queues, 3*queues), func(b *testing.B) {
			s := largeVhost(queues)
			b.ReportAllocs()
			for b.Loop() {
				Analyse(s).Mermaid()
			}
		})
	}
}

// TestAuditScales counts bytes, which unlike time do not depend on the machine's load. It must not be parallel.
func TestAuditScales(t *testing.T) {
	allocated := func(s topology.Snapshot, findings int) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		audit := Analyse(s)
		audit.Mermaid()
		runtime.ReadMemStats(&after)
		if len(audit.Findings) != findings {
			t.Errorf("%d findings, want %d: %.200s", len(audit.Findings), findings, summary(audit.Findings))
		}
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(largeVhost(1000), 400), allocated(largeVhost(10_000), 4000); large > 200e6 || large > 13*small {
		t.Errorf("1,000 queues allocate %d bytes, and 10,000 allocate %d", small, large)
	}

	// Here each queue's dead letters may take every binding of one exchange.
	for _, kind := range []topology.ExchangeType{topology.Headers, topology.Fanout} {
		crowded := func(queues int) topology.Snapshot {
			v := newVhost().exchange("x", kind)
			for i := range queues {
				name := fmt.Sprint("q", i)
				v.queue(name, ttl, 5, dlx, "x", dlk, name).queue(name+".dead").bind("x", name+".dead", "", "service", name)
			}
			return v.Snapshot
		}
		if small, large := allocated(crowded(100), 100), allocated(crowded(1000), 1000); large > 15*small {
			t.Errorf("100 queues on a %s exchange allocate %d bytes, and 1,000 allocate %d", kind, small, large)
		}
	}
}
