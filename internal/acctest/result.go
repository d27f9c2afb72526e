package acctest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Diagnostic is an error or a warning as the CLI prints it.
type Diagnostic struct {
	Severity, Summary, Detail, Address string
	// Snippet holds the line of configuration that the diagnostic points at.
	Snippet struct{ Context, Code string }
}

func (d Diagnostic) String() string {
	return fmt.Sprintf("%s: %s: %s [%s %s]", d.Severity, d.Summary, d.Detail, d.Snippet.Context, strings.TrimSpace(d.Snippet.Code))
}

// Result is what a CLI command did. Its checks fail the test, and return it so that they chain.
type Result struct {
	Command, Output string
	Failed          bool
	Diagnostics     []Diagnostic
	// Planned holds entries such as "update rabbitmq_ttl_queue.q".
	Planned []string
	Outputs topology.Table

	t testing.TB
}

func (r Result) fail(format string, args ...any) {
	r.t.Helper()
	shown := r.Output
	if len(r.Diagnostics) > 0 {
		shown = ""
		for _, d := range r.Diagnostics {
			shown += d.String() + "\n"
		}
	}
	r.t.Fatalf("%s: %s\n%s", r.Command, fmt.Sprintf(format, args...), shown)
}

// OK requires success.
func (r Result) OK() Result {
	r.t.Helper()
	if r.Failed {
		r.fail("failed")
	}
	return r
}

// Silent requires success without a warning.
func (r Result) Silent() Result {
	r.t.Helper()
	if len(r.OK().Diagnostics) > 0 {
		r.fail("want no diagnostics")
	}
	return r
}

// Has reports whether one diagnostic of the severity holds all the phrases.
func (r Result) Has(severity string, phrases ...string) bool {
	return slices.ContainsFunc(r.Diagnostics, func(d Diagnostic) bool {
		return d.Severity == severity && !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(d.String(), phrase) })
	})
}

// Fails requires an error that holds all the phrases.
func (r Result) Fails(phrases ...string) Result {
	r.t.Helper()
	if !r.Failed || !r.Has("error", phrases...) {
		r.fail("want an error with %q", phrases)
	}
	return r
}

// Warns requires a warning that holds all the phrases.
func (r Result) Warns(phrases ...string) Result {
	r.t.Helper()
	if !r.Has("warning", phrases...) {
		r.fail("want a warning with %q", phrases)
	}
	return r
}

// Changes requires exactly these planned changes, in any order. With none, it requires an empty plan.
func (r Result) Changes(want ...string) Result {
	r.t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(r.Planned)), slices.Sorted(slices.Values(want))) {
		r.fail("planned %q, want %q", r.Planned, want)
	}
	return r
}
