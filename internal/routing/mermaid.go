package routing

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Mermaid draws the dead-letter paths as a flowchart. Queues with findings are coloured and carry
// the codes; those that neither take nor send dead letters, and have no finding, are left out.
func (audit Audit) Mermaid() string {
	d := diagram{analysis: audit.analysis, ids: map[any]string{}, drawn: map[string]bool{}, followed: map[*outcome]bool{}, findings: map[string][]Finding{}}
	for _, f := range audit.Findings {
		d.findings[f.Queue] = append(d.findings[f.Queue], f)
	}
	d.text.WriteString("flowchart LR\n")
	for _, s := range audit.sources {
		if s.target != nil {
			d.drawPath(s)
		} else if len(d.findings[s.Name]) > 0 {
			d.queueNode(s.queue)
		}
	}
	d.line("classDef error fill:#fde2e1,stroke:#b3261e,stroke-width:3px,color:#000")
	d.line("classDef warning fill:#fff3cd,stroke:#a06800,color:#000")
	return d.text.String()
}

type diagram struct {
	*analysis
	text     strings.Builder
	ids      map[any]string // By *queue or *exchange.
	drawn    map[string]bool
	followed map[*outcome]bool
	findings map[string][]Finding
}

func (d *diagram) line(text string) {
	if !d.drawn[text] {
		d.drawn[text] = true
		d.text.WriteString("  " + text + "\n")
	}
}

func (d *diagram) drawPath(s *source) {
	from, to := d.queueNode(s.queue), d.exchangeNode(s.target)
	label := "own key"
	if s.rekeys {
		label = "key " + keyText(s.key)
	}
	d.edge(from, "==>", label, to)
	examples := d.examples(s)
	for _, e := range examples {
		if d.followed[e.outcome] {
			continue
		}
		d.followed[e.outcome] = true
		for _, next := range e.steps {
			d.drawStep(next)
		}
	}
	unroutable := slices.ContainsFunc(d.findings[s.Name], func(f Finding) bool { return f.Code == Unroutable })
	if s.target.exists && (unroutable || slices.ContainsFunc(examples, func(e example) bool { return e.delivered == no })) {
		d.line(fmt.Sprintf(`%s --x %s_lost(["no route"]):::error`, to, to))
	}
}

func (d *diagram) drawStep(s step) {
	arrow, label := "-->", ""
	if s.link != nil && s.taken != yes {
		arrow = "-.->"
	}
	switch {
	case s.link == nil:
		label = "alternate"
	case s.from.keys != nil:
		label = keyText(s.link.RoutingKey)
	case s.from.readsHeaders():
		var lines []string
		for _, name := range s.link.Arguments.Keys() {
			if name != "x-match" {
				lines = append(lines, escape(strings.TrimPrefix(name, "x-last-death-")+"="+string(s.link.Arguments[name])))
			}
		}
		label = strings.Join(lines, "<br>")
	}
	if s.queue != nil {
		d.edge(d.exchangeNode(s.from), arrow, label, d.queueNode(s.queue))
	} else {
		d.edge(d.exchangeNode(s.from), arrow, label, d.exchangeNode(s.exchange))
	}
}

func (d *diagram) edge(from, arrow, label, to string) {
	if label != "" {
		arrow += `|"` + label + `"|`
	}
	d.line(from + " " + arrow + " " + to)
}

// node draws a node the first time that it is asked for, and returns its id. No name is part of an id.
func (d *diagram) node(key any, shape func() string) string {
	if d.ids[key] == "" {
		d.ids[key] = "n" + strconv.Itoa(len(d.ids))
		d.line(d.ids[key] + shape())
	}
	return d.ids[key]
}

func (d *diagram) queueNode(q *queue) string {
	return d.node(q, func() string {
		lines, class := []string{escape(q.Name)}, ""
		if ms, ok := d.source(q).settings.Limit(topology.MessageTTL); ok {
			lines = append(lines, "TTL "+topology.FormatDuration(ms))
		}
		for _, f := range d.findings[q.Name] {
			lines = append(lines, fmt.Sprintf("%s (%s)", f.Code, f.Code.Severity()))
			if class == "" { // Errors come first.
				class = ":::" + string(f.Code.Severity())
			}
		}
		return `["` + strings.Join(distinct(lines), "<br>") + `"]` + class
	})
}

func (d *diagram) exchangeNode(x *exchange) string {
	return d.node(x, func() string {
		switch {
		case x.Name == "":
			return `{{"(default exchange)"}}`
		case !x.exists:
			return `{{"` + escape(x.Name) + `<br>missing"}}:::error`
		}
		return `{{"` + escape(x.Name) + "<br>" + escape(string(x.Type)) + `"}}`
	})
}

func keyText(key string) string {
	if key == "" {
		return "(empty)"
	}
	return escape(key)
}

// escape keeps text from being read as Mermaid, Markdown or HTML, by writing all but letters and
// digits as entity codes. The separators in a name such as orders.dead-eu stay readable.
func escape(text string) string {
	runes := []rune(text)
	plain := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	link := strings.Contains(strings.ToLower(text), "www.")
	var out strings.Builder
	for i, r := range runes {
		if plain(i) || !link && strings.ContainsRune(".-_", r) && plain(i-1) && plain(i+1) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
