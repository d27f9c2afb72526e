package change_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// crash is a provider whose both connections die for good, as when it is killed.
type crash struct {
	cfg    broker.Config
	amqp   *acctest.TCPProxy
	writes atomic.Int64
	dead   atomic.Bool
}

// crashAfter lets so many management writes take effect. With zero it only counts them.
func crashAfter(t *testing.T, v *acctest.Vhost, writes int64) *crash {
	c := &crash{cfg: v.Config(), amqp: acctest.NewTCPProxy(t, v.AMQPEndpoint)}
	c.cfg.MaxRetries, c.cfg.AMQPEndpoint = 0, c.amqp.URL
	c.cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if c.dead.Load() {
			acctest.HangUp()
		}
		if r.Method != http.MethodGet && c.writes.Add(1) == writes {
			c.dead.Store(true)
			c.amqp.Cut()
			next.ServeHTTP(httptest.NewRecorder(), r)
			acctest.HangUp()
		}
		next.ServeHTTP(w, r)
	})
	return c
}

// interrupted runs a rebuild that is cut short beside a confirming publisher, then another, and
// counts the messages. With revert, the second one goes back to the old declaration.
func interrupted(t *testing.T, kind topology.QueueType, backlogSize int, revert bool, cut func(*acctest.Vhost) *crash) (writes int64) {
	v := acctest.NewVhost(t)
	old := v.DeclareQueue("q", kind, nil)
	v.API("PUT", "exchanges/%v/in", acctest.JSON{"type": "fanout", "auto_delete": true})
	v.Bind("in", "", "q")
	backlog := acctest.Numbered("m", backlogSize)
	v.Publish("in", "", backlog...)
	stop := v.KeepPublishing("in", "", 15*time.Millisecond)
	defer stop()

	want, c := changed(old, nil), cut(v)
	firstErr := newRunner(c.cfg).Rebuild(t.Context(), want, true)
	next := newRunner(v.Config())
	o, err := next.Observe(t.Context(), v.Name, "q")
	must(t, err)
	if settled := len(v.Objects()) == 3; o.Rebuilding == settled || len(o.Bindings) != 1 {
		t.Fatalf("after %v, refresh sees %+v in a vhost with %q", firstErr, o, v.Objects())
	}
	if revert {
		want = old
	}
	must(t, next.Rebuild(t.Context(), want, !o.Rebuilding))

	live := stop()
	wantDeclared(t, v, want)
	v.WantObjects("queue q", "exchange in", "binding in --> q")
	got := v.Drain("q")
	v.WantAll(got, live)
	wantBacklogInOrder(t, got, backlog)
	return c.writes.Load()
}

// TestAccRebuildSurvivesACrashAtEveryStep counts the writes of a whole rebuild, and then dies after each.
func TestAccRebuildSurvivesACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, kind := range queueTypes {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			steps := interrupted(t, kind, 20, false, func(v *acctest.Vhost) *crash { return crashAfter(t, v, 0) })
			if steps < 15 {
				t.Fatalf("only %d steps were seen", steps)
			}
			for step := int64(1); step <= steps; step++ {
				for _, revert := range []bool{false, true} {
					if revert && kind == topology.Quorum {
						continue // Going back takes the same path for both types.
					}
					t.Run(fmt.Sprintf("after write %d, revert %v", step, revert), func(t *testing.T) {
						t.Parallel()
						interrupted(t, kind, 20, revert, func(v *acctest.Vhost) *crash { return crashAfter(t, v, step) })
					})
				}
			}
		})
	}
}

func TestAccRebuildSurvivesACutInTheMiddleOfAMove(t *testing.T) {
	t.Parallel()
	for _, kind := range queueTypes {
		// A message takes about 70 bytes, so these fall into the pass out and the pass back.
		for _, bytes := range []int{350_000, 750_000} {
			t.Run(fmt.Sprintf("%s after %d bytes", kind, bytes), func(t *testing.T) {
				t.Parallel()
				writes := interrupted(t, kind, 6000, false, func(v *acctest.Vhost) *crash {
					c := crashAfter(t, v, 0)
					c.amqp.CutAfter(bytes)
					return c
				})
				if writes > 17 {
					t.Errorf("the first rebuild made %d writes, so it was not cut", writes)
				}
			})
		}
	}
}
