package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// auditSamples bounds the kinds of key that are tried for one pattern. Beyond it, there is no error.
const auditSamples = 200

// Audit is the analysis of a whole vhost.
type Audit struct {
	// Findings has the errors first, and is then in order of queue.
	Findings []Finding

	analysis *analysis
	sources  []*source
}

// analysis judges the queues of a graph.
type analysis struct {
	*router
	// relays holds the exchanges that dead letters pass. It is empty in a partial graph.
	relays map[*exchange]bool
	// relayed holds the keys that dead letters bring to a queue which passes them on unchanged.
	relayed map[*queue][]arrival
	// feeder holds, for each queue that takes dead letters, one queue that they come from.
	feeder map[*queue]*source

	// These remember answers that many queues share.
	misspelt      func(argument string) string
	copies        func(*outcome) []string
	transientPart func(*outcome) string
}

func newAnalysis(g *graph) *analysis {
	return &analysis{
		router: newRouter(g, auditSamples), relayed: map[*queue][]arrival{}, feeder: map[*queue]*source{},
		copies: memoize((*outcome).copies), transientPart: memoize((*outcome).transientPart),
		misspelt: memoize(func(argument string) string {
			meant, _ := topology.MisspeltArgument(argument)
			return meant
		}),
	}
}

// Analyse audits a snapshot of a whole vhost.
func Analyse(snapshot topology.Snapshot) Audit {
	a := newAnalysis(newGraph(snapshot))
	audit := Audit{analysis: a, Findings: unfinishedRebuilds(snapshot)}
	for _, q := range snapshot.Queues {
		if !topology.IsScratch(q.Name) {
			audit.sources = append(audit.sources, a.source(a.queue(q.Name)))
		}
	}
	slices.SortFunc(audit.sources, func(s, t *source) int { return strings.Compare(s.Name, t.Name) })
	a.spread(audit.sources)
	for _, s := range audit.sources {
		r := report{queue: s.Name}
		a.checkPath(&r, s)
		a.checkLimits(&r, s)
		a.checkSettings(&r, s)
		audit.Findings = append(audit.Findings, r.findings...)
	}
	slices.SortStableFunc(audit.Findings, func(f, g Finding) int {
		return cmp.Or(cmp.Compare(f.Code.Severity(), g.Code.Severity()), cmp.Compare(f.Queue, g.Queue))
	})
	return audit
}

// unfinishedRebuilds gives one finding for all the temporary objects of each rebuild.
func unfinishedRebuilds(s topology.Snapshot) []Finding {
	var queues []string
	note := func(name string) {
		if topology.IsScratch(name) {
			queues = append(queues, name[:strings.LastIndex(name, topology.ScratchFor("").Exchange)])
		}
	}
	for _, x := range s.Exchanges {
		note(x.Name)
	}
	for _, q := range s.Queues {
		note(q.Name)
	}
	var r report
	for _, r.queue = range distinct(queues) {
		r.add(UnfinishedRebuild, "Apply the configuration that manages the queue, which finishes the rebuild. Do not delete the temporary queues.",
			"is being rebuilt, or its rebuild was interrupted: its messages may be waiting in temporary queues.")
	}
	return r.findings
}
