package routing

import (
	"html"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMermaid(t *testing.T) {
	t.Parallel()
	v := withRoute("direct", "k").queue("idle").queue("good", ttl, 90_000, dlx, "x", dlk, "k").queue(`b"ad`, dlx, "x", dlk, "").queue("lost", dlx, "y")
	const want = `flowchart LR
  n0["b#34;ad<br>unroutable (error)"]:::error
  n1{{"x<br>direct"}}
  n0 ==>|"key (empty)"| n1
  n1 --x n1_lost(["no route"]):::error
  n2["good<br>TTL 1m30s"]
  n2 ==>|"key k"| n1
  n3["dead"]
  n1 -->|"k"| n3
  n4["lost<br>exchange_missing (error)"]:::error
  n5{{"y<br>missing"}}:::error
  n4 ==>|"own key"| n5
`
	if got, _, _ := strings.Cut(Analyse(v.Snapshot).Mermaid(), "  classDef"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func FuzzNamesStayText(f *testing.F) {
	for _, name := range []string{`"]; click n0 href "x`, "<b>x</b>", "#quot;", "%%{init}%%", "a\nb", "`**x**`", "订单.dead-eu"} {
		f.Add(name)
	}
	entity, inert := regexp.MustCompile(`#\d+;`), regexp.MustCompile(`^[\pL\p{Nd}._-]*$`)
	f.Fuzz(func(t *testing.T, name string) {
		escaped := escape(name)
		if !inert.MatchString(entity.ReplaceAllString(escaped, "")) {
			t.Errorf("%q is written as %q", name, escaped)
		}
		// HTML has no codes for some control characters.
		representable := utf8.ValidString(name) && !strings.ContainsFunc(name, func(r rune) bool { return r == 0 || r >= 0x80 && r <= 0x9f })
		if shown := html.UnescapeString(strings.ReplaceAll(escaped, "#", "&#")); representable && shown != name {
			t.Errorf("%q is shown as %q", name, shown)
		}
	})
}
