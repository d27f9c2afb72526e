package change_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func deadLettering(exchange string, key topology.Value) topology.Table {
	return topology.Settings{topology.DeadLetterExchange: topology.String(exchange), topology.DeadLetterRoutingKey: key}.Arguments()
}

// bindWithAlternate binds "work" to an exchange "x" whose alternate leads to the queue.
func bindWithAlternate(v *acctest.Vhost, queue string) {
	v.API("PUT", "exchanges/%v/x", acctest.JSON{"type": "direct", "arguments": acctest.JSON{"alternate-exchange": "amq.fanout"}})
	v.Bind("x", "work", "work")
	v.DeclareQueue(queue, topology.Classic, nil)
	v.Bind("amq.fanout", "", queue)
}

func TestAccAQueueStaysWhileMessagesWaitToDieIntoIt(t *testing.T) {
	t.Parallel()
	key := topology.String("work")
	for name, c := range map[string]struct {
		wait    topology.Table
		prepare func(*acctest.Vhost)
		stays   bool
	}{
		"by key":    {wait: deadLettering("amq.direct", key), stays: true},
		"by name":   {wait: deadLettering("", key), stays: true},
		"by fanout": {wait: deadLettering("amq.fanout", ""), stays: true, prepare: func(v *acctest.Vhost) { v.Bind("amq.fanout", "", "work") }},
		"by policy": {stays: true, prepare: func(v *acctest.Vhost) {
			v.API("PUT", "policies/%v/p", acctest.JSON{"pattern": "^wait$", "definition": acctest.JSON{"dead-letter-exchange": "amq.direct", "dead-letter-routing-key": "work"}})
		}},
		"another key":     {wait: deadLettering("amq.direct", topology.String("other"))},
		"their own keys":  {wait: deadLettering("amq.direct", "")},
		"nothing waiting": {wait: deadLettering("amq.direct", key), prepare: func(v *acctest.Vhost) { v.WantMessages("wait", "m") }},
		"another queue takes them": {wait: deadLettering("amq.direct", key), prepare: func(v *acctest.Vhost) {
			v.DeclareQueue("spare", topology.Classic, nil)
			v.Bind("amq.direct", "work", "spare")
		}},
		"an alternate exchange takes them": {wait: deadLettering("x", key), prepare: func(v *acctest.Vhost) { bindWithAlternate(v, "spare") }},
		"the alternate leads here too":     {wait: deadLettering("x", key), prepare: func(v *acctest.Vhost) { bindWithAlternate(v, "work") }, stays: true},
		"a further exchange takes them": {wait: deadLettering("amq.direct", key), prepare: func(v *acctest.Vhost) {
			v.DeclareQueue("spare", topology.Classic, nil)
			v.Bind("amq.fanout", "", "spare")
			v.API("POST", "bindings/%v/e/amq.direct/e/amq.fanout", acctest.JSON{"routing_key": "work"})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			v.DeclareQueue("work", topology.Classic, nil)
			v.Bind("amq.direct", "work", "work")
			v.DeclareQueue("wait", topology.Classic, c.wait)
			v.Publish("", "wait", "m")
			if c.prepare != nil {
				c.prepare(v)
			}
			r, work := newRunner(v.Config()), change.Removal{Vhost: v.Name, Name: "work"}
			err := r.RemoveQueue(t.Context(), work)
			if c.stays {
				wantError(t, err, `the messages in "wait" would be dropped`, "force_destroy")
				must(t, v.Hold("wait").Reject(false))
				v.AwaitReady("work", 1)
				work.Force = true
				err = r.RemoveQueue(t.Context(), work)
			}
			must(t, err)
			if status, _ := v.Try("GET", "queues/%v/work", nil); status != http.StatusNotFound {
				t.Errorf("the queue is still there: %d", status)
			}
		})
	}
}

func TestAccARouteSeesAUserThatComesWhileItWaitsForStatistics(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	route := change.Route{
		Queue: topology.Queue{Vhost: v.Name, Name: "dead", Type: topology.Quorum, Durable: true},
		Path:  topology.Path{Exchange: "dlx"}.WithDefaults(),
	}
	must(t, newRunner(v.Config()).CreateRoute(t.Context(), route))
	cfg := v.Config()
	cfg.AMQPEndpoint = acctest.ClosedAMQP(t)
	var mu sync.Mutex
	polls := 0
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.RawQuery, "reductions") {
			mu.Lock()
			defer mu.Unlock()
			if polls++; polls == 8 {
				v.DeclareQueue("late", topology.Classic, deadLettering("dlx", ""))
			}
		}
		next.ServeHTTP(w, r)
	})
	wantError(t, newRunner(cfg).RemoveRoute(t.Context(), change.Removal{Vhost: v.Name, Name: "dead"}, route.Bindings()), `still dead-letter into "dead"`, `"late"`)
	v.WantObjects("queue dead", "queue late", "exchange dlx", "binding dlx --> dead")
}

func TestAccTwoQueuesThatGoAtOnceDoNotCoverForEachOther(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("wait", topology.Classic, deadLettering("amq.fanout", ""))
	v.Publish("", "wait", "m")
	names := []string{"a", "b"}
	for _, name := range names {
		v.DeclareQueue(name, topology.Classic, nil)
		v.Bind("amq.fanout", "", name)
	}
	cfg := v.Config()
	cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete {
			time.Sleep(300 * time.Millisecond) // Both have looked by then.
		}
		next.ServeHTTP(w, r)
	})
	r := newRunner(cfg)
	err := change.Each(names, func(name string) error { return r.RemoveQueue(t.Context(), change.Removal{Vhost: v.Name, Name: name}) })
	wantError(t, err, `the messages in "wait" would be dropped`)
	if left := v.Objects(); slices.Contains(left, "queue a") == slices.Contains(left, "queue b") {
		t.Errorf("one of the two should be left: %v", left)
	}
}
