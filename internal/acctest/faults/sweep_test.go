package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// thorough is set under the build tag faults. Without it, the faults take turns over the requests.
var thorough bool

var swept = map[string]subject{"queue": ttlQueue("classic"), "route": route, "ladder": ladder}

var faults = []struct {
	name string
	do   fault
	// lasts makes it an outage, which goes on until the apply has failed.
	lasts bool
}{
	{"cut after", cutAfter, false},
	{"502", status(http.StatusBadGateway), false},
	{"outage", cutAfter, true},
	{"cut before", cutBefore, false},
	{"503", status(http.StatusServiceUnavailable), false},
	{"delay", delay, false},
	{"429", status(http.StatusTooManyRequests), false},
}

// course is what each phase of an undisturbed life asks for, and leaves on the broker.
type course struct {
	requests [3]int64
	objects  [3][]string
}

func undisturbed(t *testing.T, s subject) (c course) {
	v := acctest.NewVhost(t)
	d, g := newDriver(t, v, s.typeName), newGate(t, v)
	d.settings["endpoint"] = g.String()
	var requests atomic.Int64
	g.set(where(func(*http.Request) bool { return requests.Add(1) > 0 }, pass))
	d.beforeChange = func() { requests.Store(0) }
	s.live(v, func(phase int, attributes object) {
		must(t, d.apply(attributes))
		c.requests[phase], c.objects[phase] = requests.Load(), v.Objects()
	})
	return c
}

// TestAccRetriesHideAFaultAtEveryRequest fails the first attempt at each request of each apply.
func TestAccRetriesHideAFaultAtEveryRequest(t *testing.T) {
	t.Parallel()
	var cases errgroup.Group
	for name, s := range swept {
		want := undisturbed(t, s)
		for _, f := range faults {
			if f.lasts {
				continue
			}
			run(t, &cases, name+"/"+f.name, func(t *testing.T) {
				v := acctest.NewVhost(t)
				d, g := newDriver(t, v, s.typeName), newGate(t, v)
				d.settings["endpoint"] = g.String()
				do := f.do
				if f.name == "delay" { // Each one costs a timeout.
					d.settings["request_timeout"] = "3s"
					do = where(func(r *http.Request) bool {
						return r.Method == http.MethodDelete || thorough && r.Method != http.MethodGet
					}, delay)
				}
				d.beforeChange = func() { g.set(where(firstAttempts(), do)) }
				s.live(v, func(phase int, attributes object) {
					must(t, d.apply(attributes))
					g.set(pass)
					v.WantObjects(want.objects[phase]...)
				})
			})
		}
	}
	_ = cases.Wait()
}

// TestAccTheNextApplyConvergesAfterAFaultAtEachRequest has no retries, and fails request n of each apply.
func TestAccTheNextApplyConvergesAfterAFaultAtEachRequest(t *testing.T) {
	t.Parallel()
	var cases errgroup.Group
	cases.SetLimit(24)
	var failures atomic.Int64
	for name, s := range swept {
		want := undisturbed(t, s)
		for n := int64(1); n <= slices.Max(want.requests[:]); n++ {
			for i, f := range faults {
				if !thorough && int(n)%len(faults) != i {
					continue
				}
				run(t, &cases, fmt.Sprintf("%s/%s at %d", name, f.name, n), func(t *testing.T) {
					v := acctest.NewVhost(t)
					d, g := newDriver(t, v, s.typeName), newGate(t, v)
					direct, faulty := d.settings, with(d.settings, object{"endpoint": g.String(), "max_retries": 0})
					s.live(v, func(phase int, attributes object) {
						d.settings, d.beforeChange = faulty, func() {
							g.set(atRequest(n, f.do, f.lasts))
							if f.name == "delay" {
								d.settings = with(faulty, object{"request_timeout": "2s"})
							}
						}
						err := d.apply(attributes)
						g.set(pass)
						d.settings, d.beforeChange = direct, nil
						if err != nil {
							failures.Add(1)
							if !strings.Contains(err.Error(), "took no messages") { // A loaded machine can outlast the short timeout.
								wantError(t, err, "the management API did not answer")
							}
							if d.tainted && !f.lasts {
								t.Errorf("one fault tainted the resource: %v", err)
							}
							d.converge(attributes)
						}
						v.WantObjects(want.objects[phase]...)
					})
				})
			}
		}
	}
	_ = cases.Wait()
	if failures.Load() == 0 {
		t.Error("no fault made an apply fail")
	}
}

// run starts a subtest outside the limit of -parallel, since these mostly wait.
func run(t *testing.T, cases *errgroup.Group, name string, test func(*testing.T)) {
	cases.Go(func() error {
		t.Run(name, test)
		return nil
	})
}

// atRequest applies the fault to request n and, if it lasts, cuts every later one.
func atRequest(n int64, f fault, lasts bool) fault {
	var requests atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch i := requests.Add(1); {
		case i == n:
			f(w, r, next)
		case i > n && lasts:
			acctest.HangUp()
		default:
			next.ServeHTTP(w, r)
		}
	}
}
