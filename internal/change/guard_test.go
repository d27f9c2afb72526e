package change_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

var queueTypes = []topology.QueueType{topology.Classic, topology.Quorum}

func newRunner(cfg broker.Config) *change.Runner {
	return change.New(broker.New(cfg), func(context.Context, string) {})
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want an error with %q", err, phrase)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holdingArguments make a quorum queue hold each dead letter, since nothing is bound to amq.match.
var holdingArguments = topology.Settings{
	topology.DeadLetterExchange: topology.String("amq.match"), topology.DeadLetterStrategy: topology.String(topology.AtLeastOnce),
	topology.Overflow: topology.String(topology.RejectPublish), topology.MessageTTL: topology.Int(0),
}

// TestAccGuard asks each time a moment after the queue got into its state, while statistics still say zero.
// The cases share a vhost and wait side by side.
func TestAccGuard(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.API("PUT", "policies/%v/holding", acctest.JSON{"pattern": "by policy", "apply-to": "quorum_queues", "definition": holdingArguments.Definition()})
	states := map[string]func(queue string){
		"idle":     func(string) {},
		"drained":  func(q string) { v.Publish("", q, "m"); v.WantMessages(q, "m") },
		"ready":    func(q string) { v.Publish("", q, "m") },
		"consumer": func(q string) { v.Consume(q) },
		"fetched":  func(q string) { v.Publish("", q, "m"); v.Hold(q) },
		"cancelled consumer": func(q string) {
			v.Publish("", q, "m")
			ch := v.Channel()
			deliveries, err := ch.Consume(q, "c", false, false, false, false, nil)
			must(t, err)
			<-deliveries
			must(t, ch.Cancel("c", false))
		},
		"held":           func(q string) { v.Publish("", q, "m") },
		"held by policy": func(q string) { v.Publish("", q, "m") },
	}
	type outcome struct {
		queue, state string
		err          error
	}
	outcomes, cases := make(chan outcome), 0
	for _, ports := range []string{"both ports", "management only"} {
		cfg := v.Config()
		if ports == "management only" {
			cfg.AMQPEndpoint = acctest.ClosedAMQP(t)
		}
		for _, kind := range queueTypes {
			for state, enter := range states {
				name := fmt.Sprintf("%s %s, %s", kind, state, ports)
				var arguments topology.Table
				if strings.HasPrefix(state, "held") && kind == topology.Classic {
					continue
				} else if state == "held" {
					arguments = holdingArguments.Arguments()
				}
				v.DeclareQueue(name, kind, arguments)
				v.Bind("amq.direct", name, name)
				enter(name)
				cases++
				go func() { outcomes <- outcome{name, state, newRunner(cfg).DeleteQueue(t.Context(), v.Name, name, false)} }()
			}
		}
	}
	left := []string{"policy holding"}
	for range cases {
		o := <-outcomes
		_, busy := errors.AsType[*change.BusyError](o.err)
		if empty := o.state == "idle" || o.state == "drained"; empty && o.err != nil || !empty && !busy {
			t.Errorf("%s: %v", o.queue, o.err)
		} else if busy {
			left = append(left, "queue "+o.queue, fmt.Sprintf("binding amq.direct -%s-> %[1]s", o.queue))
		}
	}
	v.WantObjects(left...)
}

func TestAccGuardChecksAgainAfterAFailedDelete(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("q", topology.Quorum, nil)
	cfg := v.Config()
	var failed atomic.Bool
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete && !failed.Swap(true) {
			v.Publish("", "q", "meanwhile")
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	})
	wantError(t, newRunner(cfg).DeleteQueue(t.Context(), v.Name, "q", false), "still holds 1 message")
	v.WantMessages("q", "meanwhile")
}

// A queue that no longer has a leader answers zero to every count. Only a mock shows that on one node.
func TestAccGuardRefusesAQueueWithoutLeader(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("q", topology.Quorum, nil)
	cfg := v.Config()
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/status") {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `[{"Raft State":"leader","Term":2,"Last Log Index":5,"Last Applied":5},{"Raft State":"nodedown","Term":""},{"Raft State":"noproc","Term":""}]`)
	})
	wantError(t, newRunner(cfg).DeleteQueue(t.Context(), v.Name, "q", false), "has no leader")
	v.WantObjects("queue q")
}

func TestAccManyQuorumQueuesWaitForStatisticsOnce(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	names := acctest.Numbered("q", 12)
	for _, name := range names {
		v.DeclareQueue(name, topology.Quorum, nil)
	}
	cfg := v.Config()
	cfg.AMQPEndpoint = acctest.ClosedAMQP(t)
	var polls atomic.Int64
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.RawQuery, "reductions") {
			polls.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	r := newRunner(cfg)
	remove := func(name string) error { return r.DeleteQueue(t.Context(), v.Name, name, false) }
	must(t, change.Each(names[:6], remove))
	time.Sleep(12 * time.Second)

	v.Publish("", names[11], "after the watch began")
	polls.Store(0)
	must(t, change.Each(names[6:11], remove))
	if n := polls.Load(); n != 5 {
		t.Errorf("five watched queues took %d readings, want one each", n)
	}
	wantError(t, remove(names[11]), "still holds 1 message")
}

func TestAccCreateUndoesItself(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	cfg := v.Config()
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			next.ServeHTTP(httptest.NewRecorder(), r)
			acctest.HangUp()
		}
		next.ServeHTTP(w, r)
	})
	route := change.Route{
		Queue: topology.Queue{Vhost: v.Name, Name: "dead", Type: topology.Quorum, Durable: true},
		Path:  topology.Path{Exchange: "dlx"}.WithDefaults(),
	}
	wantError(t, newRunner(cfg).CreateRoute(t.Context(), route), "did not answer")
	v.WantObjects()
}

func TestAccGuardChecksAgainAfterASlowLookUp(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("q", topology.Quorum, nil)
	cfg := v.Config()
	var positions atomic.Int64
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, topology.ScratchFor("q").Exchange) {
			// The second reading of the log ends the proof that the queue is idle.
			for start := time.Now(); positions.Load() < 2 && time.Since(start) < 30*time.Second; {
				time.Sleep(10 * time.Millisecond)
			}
			v.Publish("", "q", "meanwhile")
			time.Sleep(time.Second)
		}
		next.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "/status") {
			positions.Add(1)
		}
	})
	wantError(t, newRunner(cfg).RemoveQueue(t.Context(), change.Removal{Vhost: v.Name, Name: "q"}), "still holds 1 message")
	v.WantMessages("q", "meanwhile")
}

// The broker collects a queue's consumers and its sample marker on two timers, which drift apart.
// The proxy sets them as far apart as they get.
func TestAccGuardWaitsForTheConsumerCountToo(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("q", topology.Quorum, nil)
	v.Consume("q")
	cfg := v.Config()
	cfg.AMQPEndpoint = acctest.ClosedAMQP(t)
	firstAsked := sync.OnceValue(time.Now)
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.URL.RawQuery, "reductions") {
			next.ServeHTTP(w, r)
			return
		}
		age := time.Since(firstAsked())
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"messages":0,"reductions":%d,"consumers":%d}`, (age+4900*time.Millisecond)/(5*time.Second), min(age/(10*time.Second), 1))
	})
	wantError(t, newRunner(cfg).DeleteQueue(t.Context(), v.Name, "q", false), "still has 1 consumer")
	v.WantObjects("queue q")
}
