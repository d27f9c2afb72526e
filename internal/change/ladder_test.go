package change_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const (
	ladder = topology.LadderName("l")
	hour   = 3_600_000
)

func ladderOf(v *acctest.Vhost, kind topology.QueueType, delays ...int64) topology.Ladder {
	return topology.Ladder{Vhost: v.Name, Name: ladder, Delays: delays, Type: kind, Version: v.Version}
}

func rung(step int, delay int64) string {
	return topology.Rung{Ladder: ladder, Step: step, Delay: delay}.Name()
}

// withLadder makes a ladder and its queue "work", which amq.topic feeds. The Runner has only the management tag.
func withLadder(t *testing.T, kind topology.QueueType, delays ...int64) (*acctest.Vhost, *change.Runner) {
	t.Helper()
	v := acctest.NewVhost(t)
	cfg := v.Config()
	asUser(v, &cfg, "management")
	r := newRunner(cfg)
	must(t, r.CreateLadder(t.Context(), ladderOf(v, kind, delays...)))
	v.DeclareQueue("work", kind, topology.Settings{topology.DeadLetterExchange: topology.String(ladder.Entry())}.Arguments())
	v.Bind("amq.topic", "job.*", "work")
	v.Bind(ladder.Return(), "", "work")
	return v, r
}

// reject rejects the next message of the work queue, and requires that it has come from the given queue.
func reject(t *testing.T, v *acctest.Vhost, from string) {
	t.Helper()
	d := v.Hold("work")
	if last, _ := d.Headers["x-last-death-queue"].(string); last != from || d.RoutingKey != "job.a" {
		t.Fatalf("%q came from %q with key %q, want it from %q", d.Body, last, d.RoutingKey, from)
	}
	must(t, d.Reject(false))
}

func ladderWork(t *testing.T, v *acctest.Vhost, l topology.Ladder) []string {
	t.Helper()
	r := newRunner(v.Config())
	s, err := r.ObserveLadder(t.Context(), v.Name, ladder)
	must(t, err)
	work, err := r.LadderWork(t.Context(), s, l)
	must(t, err)
	return work
}

func wantSound(t *testing.T, v *acctest.Vhost, l topology.Ladder) {
	t.Helper()
	if work := ladderWork(t, v, l); len(work) > 0 {
		t.Fatalf("work is left: %q", work)
	}
	snapshot, err := v.Client().Snapshot(t.Context(), v.Name)
	must(t, err)
	if findings := routing.Analyse(snapshot).Findings; len(findings) > 0 {
		t.Fatalf("the audit finds %+v", findings)
	}
}

func TestAccLadderRetriesThenParks(t *testing.T) {
	t.Parallel()
	for _, kind := range queueTypes {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			v, r := withLadder(t, kind, 0, 300, 300)
			wantSound(t, v, ladderOf(v, kind, 0, 300, 300))
			v.Publish("amq.topic", "job.a", "poison")
			start := time.Now()
			for _, from := range []string{"", rung(1, 0), rung(2, 300), rung(3, 300)} {
				reject(t, v, from)
			}
			if waited := time.Since(start); waited < 600*time.Millisecond {
				t.Errorf("the retries took only %s", waited)
			}
			v.AwaitReady(ladder.Parking(), 1)
			for range 25 {
				v.API("POST", "queues/%v/"+ladder.Parking()+"/get", acctest.JSON{"count": 1, "ackmode": "ack_requeue_true", "encoding": "auto"})
			}
			v.WantMessages(ladder.Parking(), "poison")

			v.Send("amq.topic", "job.a", amqp.Publishing{Body: []byte("expired"), Expiration: "1"})
			v.WantMessages(ladder.Parking(), "expired")

			// The work queue goes while a message waits.
			v.Publish("amq.topic", "job.a", "orphan")
			held := v.Hold("work")
			v.API("DELETE", "bindings/%v/e/"+ladder.Return()+"/q/work/~", nil)
			must(t, held.Reject(false))
			v.AwaitReady(ladder.Parking(), 1)

			before := v.Objects()
			wantError(t, r.RemoveLadder(t.Context(), v.Name, ladder, false), "still in use", `"work"`)
			v.WantObjects(before...)
			v.API("DELETE", "queues/%v/work", nil)
			before = v.Objects()
			wantError(t, r.RemoveLadder(t.Context(), v.Name, ladder, false), `"l.parked" still holds 1 message`)
			v.WantObjects(before...)
			v.WantMessages(ladder.Parking(), "orphan")
			must(t, r.RemoveLadder(t.Context(), v.Name, ladder, false))
			v.WantObjects()
		})
	}
}

func TestAccLadderChangesItsDelaysAroundMessages(t *testing.T) {
	t.Parallel()
	for _, kind := range queueTypes {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			v, r := withLadder(t, kind, 10, 20, hour)
			// One message waits in the last rung, and another is with its consumer after the second.
			v.Publish("amq.topic", "job.a", "waiting")
			for _, from := range []string{"", rung(1, 10), rung(2, 20)} {
				reject(t, v, from)
			}
			v.AwaitReady(rung(3, hour), 1)
			v.Publish("amq.topic", "job.a", "between")
			reject(t, v, "")
			reject(t, v, rung(1, 10))
			between := v.Hold("work")

			shorter := ladderOf(v, kind, 15)
			must(t, r.UpdateLadder(t.Context(), shorter, false))
			wantSound(t, v, shorter)
			if got := slices.DeleteFunc(v.Objects(), func(o string) bool { return !strings.HasPrefix(o, "queue l.ladder") }); len(got) != 2 || v.Ready(rung(3, hour)) != 1 {
				t.Fatalf("the rungs are %q", got)
			}
			must(t, between.Reject(false))
			v.WantMessages(ladder.Parking(), "between")

			// Its deadline comes: the old rung still leads back.
			must(t, v.Hold(rung(3, hour)).Reject(false))
			reject(t, v, rung(3, hour))
			v.WantMessages(ladder.Parking(), "waiting")
			acctest.Eventually(t, "refresh sees the old rung drained", func() bool { return len(ladderWork(t, v, shorter)) == 1 })

			longer := ladderOf(v, kind, 15, 25)
			must(t, r.UpdateLadder(t.Context(), longer, false))
			wantSound(t, v, longer)
			if left := slices.DeleteFunc(v.Objects(), func(o string) bool { return !strings.Contains(o, "rung-3") }); len(left) > 0 {
				t.Errorf("the old rung has left %q", left)
			}
			v.Publish("amq.topic", "job.a", "new")
			for _, from := range []string{"", rung(1, 15), rung(2, 25)} {
				reject(t, v, from)
			}
			v.WantMessages(ladder.Parking(), "new")
		})
	}
}

func TestAccLadderChangesItsTypeWithMessages(t *testing.T) {
	t.Parallel()
	v, r := withLadder(t, topology.Classic, hour)
	v.Publish("amq.topic", "job.a", "waiting")
	reject(t, v, "")
	v.AwaitReady(rung(1, hour), 1)
	quorum := ladderOf(v, topology.Quorum, hour)
	wantError(t, r.UpdateLadder(t.Context(), quorum, false), "allow_rebuild")
	wantSound(t, v, ladderOf(v, topology.Classic, hour))

	v.Publish("", ladder.Parking(), "parked")
	must(t, r.UpdateLadder(t.Context(), quorum, true))
	wantSound(t, v, quorum)
	v.WantMessages(ladder.Parking(), "parked")
	v.WantMessages(rung(1, hour), "waiting")
}

func TestAccLadderUpdateSurvivesACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	v, r := withLadder(t, topology.Classic, 10, hour)
	v.Publish("amq.topic", "job.a", "waiting")
	reject(t, v, "")
	reject(t, v, rung(1, 10))
	old, want := ladderOf(v, topology.Classic, 10, hour), ladderOf(v, topology.Classic, 20, 30, 40)
	for writes := int64(1); ; writes++ {
		c := crashAfter(t, v, writes)
		err := newRunner(c.cfg).UpdateLadder(t.Context(), want, false)
		// Whatever state the ladder is in, a rejected message comes back.
		v.Publish("amq.topic", "job.a", "probe")
		must(t, v.Hold("work").Reject(false))
		acctest.Eventually(t, "the probe is back", func() bool { return v.Ready("work") > 0 })
		if writes%2 == 0 {
			must(t, r.UpdateLadder(t.Context(), want, false))
			wantSound(t, v, want)
		}
		must(t, r.UpdateLadder(t.Context(), old, false))
		wantSound(t, v, old)
		v.Drain("work")
		if !c.dead.Load() {
			must(t, err)
			break
		}
	}
	v.WantMessages(rung(2, hour), "waiting")
}

func TestAccLadderIsMadeWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	l, r := ladderOf(v, topology.Classic, 10, 20), newRunner(v.Config())
	v.DeclareQueue(ladder.Parking(), topology.Classic, nil)
	wantError(t, r.CreateLadder(t.Context(), l), `queue "l.parked" is not part of`)
	v.API("DELETE", "queues/%v/"+ladder.Parking(), nil)
	v.DeclareExchange(ladder.Return(), topology.Fanout)
	wantError(t, r.CreateLadder(t.Context(), l), `exchange "l.ladder.return" is not part of`)
	v.WantObjects("exchange " + ladder.Return())
	v.API("DELETE", "exchanges/%v/"+ladder.Return(), nil)

	for _, refused := range []string{"/" + url.PathEscape(rung(2, 20)), "/e/l.ladder/q/l.parked"} {
		cfg := v.Config()
		cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			if req.Method != http.MethodGet && strings.HasSuffix(req.URL.Path, refused) {
				http.Error(w, `{"error":"bad_request","reason":"no"}`, http.StatusBadRequest)
				return
			}
			next.ServeHTTP(w, req)
		})
		wantError(t, newRunner(cfg).CreateLadder(t.Context(), l), "400")
		v.WantObjects()
	}

	// What a killed creation leaves has no entry.
	must(t, r.CreateLadder(t.Context(), l))
	v.API("DELETE", "exchanges/%v/"+ladder.Entry(), nil)
	must(t, r.CreateLadder(t.Context(), l))
	wantSound(t, v, l)
	if _, ok := errors.AsType[*change.ExistsError](r.CreateLadder(t.Context(), l)); !ok {
		t.Error("a second creation took the ladder over")
	}
}

func TestAccLadderHealsEachPart(t *testing.T) {
	t.Parallel()
	v, r := withLadder(t, topology.Classic, 10, 20)
	v.API("DELETE", "queues/%v/work", nil)
	l, whole := ladderOf(v, topology.Classic, 10, 20), v.Objects()
	for _, object := range whole {
		kind, name, _ := strings.Cut(object, " ")
		if kind == "binding" {
			continue
		}
		v.API("DELETE", kind+"s/%v/"+name, nil)
		if work := ladderWork(t, v, l); !slices.Contains(work, fmt.Sprintf("%s %q is missing", kind, name)) {
			t.Fatalf("without %s, refresh finds %q", object, work)
		}
		must(t, r.UpdateLadder(t.Context(), l, false))
		v.WantObjects(whole...)
	}
	v.API("DELETE", "queues/%v/"+rung(1, 10), nil)
	v.DeclareQueue(rung(1, 10), topology.Classic, nil)
	must(t, r.UpdateLadder(t.Context(), l, false))
	wantSound(t, v, l)
}
