package change_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

var strict = change.PolicyGuard{RefuseFrom: topology.Ignored}

func policyOn(v *acctest.Vhost, name string, s topology.Settings, queues ...string) topology.Policy {
	return topology.Policy{Vhost: v.Name, Name: name, Pattern: topology.PatternFor(queues), ApplyTo: topology.ApplyToQueues, Definition: s.Definition()}
}

// TestAccPolicyGuard asks a moment after the messages arrived, while statistics still say zero.
// The cases share a vhost and wait side by side.
func TestAccPolicyGuard(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	hour, toDead := topology.Int(3_600_000), topology.String("amq.fanout")
	timed := topology.Settings{topology.MessageTTL: hour}
	routed := topology.Settings{topology.MessageTTL: hour, topology.DeadLetterExchange: toDead}
	rejecting := topology.Settings{topology.MaxLength: topology.Int(1), topology.Overflow: topology.String(topology.RejectPublish)}
	atMostOnce := topology.Settings{topology.DeadLetterExchange: topology.String("amq.match")}
	v.DeclareQueue("dead", topology.Classic, nil)
	v.Bind("amq.topic", "#", "dead")
	classic, quorum := queueTypes[:1], queueTypes[1:]
	bodies := []string{"aaaa", "bbbb", "cccc"}

	type policyCase struct {
		name string
		on   []topology.QueueType
		// from is nil for a creation, and to for a removal.
		from, to topology.Settings
		hold     int
		refusal  string
	}
	cases := []policyCase{
		{"lower length", queueTypes, timed, topology.Settings{topology.MaxLength: topology.Int(1)}, 0, "would drop 2 messages"},
		{"new length", queueTypes, nil, topology.Settings{topology.MaxLength: topology.Int(2)}, 0, "would drop 1 message"},
		{"length that fits", queueTypes, timed, topology.Settings{topology.MaxLength: topology.Int(3)}, 0, ""},
		{"rejecting length", classic, timed, rejecting, 0, "would drop 2 messages"},
		{"rejecting length", quorum, timed, rejecting, 0, ""},
		{"lower bytes", queueTypes, timed, topology.Settings{topology.MaxLengthBytes: topology.Int(11)}, 0, "would drop 1 queued byte"},
		{"bytes that fit", queueTypes, timed, topology.Settings{topology.MaxLengthBytes: topology.Int(12)}, 0, ""},
		{"lower ttl", queueTypes, timed, topology.Settings{topology.MessageTTL: topology.Int(1)}, 0, ""},
		{"no dead-lettering", queueTypes, routed, timed, 0, "nowhere to go"},
		{"new target", queueTypes, routed, topology.Settings{topology.DeadLetterExchange: topology.String("amq.topic")}, 0, ""},
		{"unbound target", queueTypes, routed, topology.Settings{topology.DeadLetterExchange: topology.String("amq.direct")}, 0, "reach no queue"},
		{"removal", queueTypes, routed, nil, 0, "would drop 3 messages"},
		{"removal under a consumer", queueTypes, routed, nil, 3, "would drop 3 messages"},
		{"removal of a ttl", queueTypes, timed, nil, 0, ""},
		{"expiry", queueTypes, nil, topology.Settings{topology.Expires: hour}, 0, "delete it with its messages"},
		{"at-most-once", quorum, holdingArguments, atMostOnce, 0, "would drop 3 undelivered dead letters"},
	}
	r, ctx := newRunner(v.Config()), context.Background()
	var checks []func()
	for _, c := range cases {
		for _, kind := range c.on {
			name := fmt.Sprint(c.name, " ", kind)
			from, to := policyOn(v, name, c.from, name), policyOn(v, name, c.to, name)
			if c.from != nil {
				v.PutPolicy(from)
			}
			v.DeclareQueue(name, kind, nil)
			v.Publish("", name, bodies...)
			for range c.hold {
				v.Hold(name)
			}
			step := func(g change.PolicyGuard) error {
				switch {
				case c.from == nil:
					return r.CreatePolicy(ctx, to, g)
				case c.to == nil:
					return r.DeletePolicy(ctx, from, g)
				}
				return r.UpdatePolicy(ctx, to, g)
			}
			result := make(chan error, 1)
			go func() { result <- step(strict) }()
			checks = append(checks, func() {
				t.Log(name)
				if err := <-result; c.refusal == "" {
					must(t, err)
				} else {
					wantError(t, err, c.refusal, name, "force_destroy")
					if c.from != nil {
						v.WantPolicy(from)
					}
				}
				if c.hold == 0 && !c.from[topology.DeadLetterStrategy].IsSet() {
					v.WantMessages(name, bodies...)
				}
				if c.refusal != "" {
					must(t, step(change.PolicyGuard{RefuseFrom: topology.Ignored, Force: true}))
				}
				if c.to != nil {
					v.WantPolicy(to)
				}
			})
		}
	}
	for _, check := range checks {
		check()
	}
}

// The guard would be needless if the broker kept these messages.
func TestAccForcedPolicyChangesDropMessages(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	r, ctx, forced := newRunner(v.Config()), context.Background(), change.PolicyGuard{RefuseFrom: topology.Ignored, Force: true}
	for _, kind := range queueTypes {
		name := string(kind)
		v.DeclareQueue(name, kind, nil)
		v.Publish("", name, "a", "b", "c")
		must(t, r.CreatePolicy(ctx, policyOn(v, name, topology.Settings{topology.MaxLength: topology.Int(1)}, name), forced))
		v.AwaitReady(name, 1)
	}
}

func TestAccRemovingAPolicyHandsItsQueuesToTheNext(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	r, ctx := newRunner(v.Config()), context.Background()
	ours := policyOn(v, "ours", topology.Settings{topology.MaxLength: topology.Int(10)}, "q")
	v.PutPolicy(ours)
	v.PutPolicy(topology.Policy{Name: "fallback", Priority: -1, Definition: topology.Table{"max-length": topology.Int(1)}})
	v.DeclareQueue("q", topology.Classic, nil)
	v.Publish("", "q", "a", "b")
	wantError(t, r.DeletePolicy(ctx, ours, strict), "would drop 1 message")

	operator := topology.Policy{Vhost: v.Name, Name: "ours", Operator: true, ApplyTo: topology.ApplyToQueues, Definition: topology.Table{"max-length": topology.Int(0)}}
	wantError(t, r.CreatePolicy(ctx, operator, change.PolicyGuard{RefuseFrom: topology.Harmful}), "operator policy", "would drop 2 messages")
	v.WantMessages("q", "a", "b")
	must(t, r.DeletePolicy(ctx, ours, strict))
	must(t, r.DeletePolicy(ctx, ours, strict))
	v.WantObjects("queue q", "policy fallback")
}

func TestAccOnlyOneOfTwoTiedPoliciesIsMade(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	r, ctx, ttl := newRunner(v.Config()), context.Background(), topology.Settings{topology.MessageTTL: topology.Int(5)}
	v.DeclareQueue("q", topology.Classic, nil)
	wantError(t, change.Each([]string{"a", "b"}, func(name string) error { return r.CreatePolicy(ctx, policyOn(v, name, ttl, "q"), strict) }), "ties with")
	objects := v.Objects()
	if len(objects) != 2 {
		t.Fatal(objects)
	}
	err := r.CreatePolicy(ctx, policyOn(v, strings.TrimPrefix(objects[0], "policy "), ttl, "other"), strict)
	if _, exists := errors.AsType[*change.ExistsError](err); !exists {
		t.Errorf("got %v for a name that is taken", err)
	}
	must(t, r.CreatePolicy(ctx, policyOn(v, "lenient", ttl, "q"), change.PolicyGuard{RefuseFrom: topology.Harmful}))
}

func TestAccAPolicyOverManyQueuesCostsAFewRequests(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	// As many names as the rule lets through, which the broker must then take.
	names := acctest.Numbered("a.queue/with (a) long name|", 1100)
	for len(topology.CheckPolicyQueues(names)) > 0 {
		names = names[:len(names)-1]
	}
	if len(names) < 1000 || len(names) == 1100 {
		t.Fatalf("%d names fit", len(names))
	}
	for i, name := range names[:60] {
		v.DeclareQueue(name, queueTypes[i/40], nil)
	}
	var requests atomic.Int64
	ctx := context.Background()
	r := behind(t, v, func(req *http.Request) {
		// Statistics are polled once a second, for as long as the broker takes.
		if !req.URL.Query().Has("columns") {
			requests.Add(1)
		}
	})

	p := policyOn(v, "many", topology.Settings{topology.DeadLetterExchange: topology.String("amq.fanout")}, names...)
	must(t, r.CreatePolicy(ctx, p, strict))
	v.Publish("", names[59], "one")
	wantError(t, r.DeletePolicy(ctx, p, strict), "would drop 1 message", names[59])
	if requests.Load() > 15 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestAccAMissingCountStopsAPolicyChange(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("q", topology.Classic, nil)
	// Without this parameter the broker lists no counts, as it does for a queue whose node is down.
	r := behind(t, v, func(req *http.Request) {
		req.URL.RawQuery = strings.ReplaceAll(req.URL.RawQuery, "&enable_queue_totals=true", "")
	})
	wantError(t, r.CreatePolicy(context.Background(), policyOn(v, "p", topology.Settings{topology.MaxLength: topology.Int(1)}, "q"), strict), "no current count")
	v.WantObjects("queue q")
}

// behind returns a runner whose management requests pass through see.
func behind(t *testing.T, v *acctest.Vhost, see func(*http.Request)) *change.Runner {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: v.Endpoint.Scheme, Host: v.Endpoint.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		see(req)
		proxy.ServeHTTP(w, req)
	}))
	t.Cleanup(front.Close)
	cfg := v.Config()
	cfg.Endpoint = &url.URL{Scheme: "http", Host: front.Listener.Addr().String()}
	return newRunner(cfg)
}
