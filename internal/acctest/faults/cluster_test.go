//go:build unix && cluster

package faults

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest/testbroker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
)

// roundRobin sends each request to the next node, and answers 502 for one that is down.
func roundRobin(t *testing.T, nodes []*testbroker.Node) fault {
	var proxies []http.Handler
	for _, node := range nodes {
		u, err := url.Parse(node.Endpoint)
		must(t, err)
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: u.Scheme, Host: u.Host})
		proxy.ErrorLog = log.New(io.Discard, "", 0)
		proxies = append(proxies, proxy)
	}
	var turn atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		proxies[int(turn.Add(1))%len(proxies)].ServeHTTP(w, r)
	}
}

// TestCluster runs its cases in turn on three nodes.
func TestCluster(t *testing.T) {
	nodes := startNodes(t, testbroker.Options{Nodes: 3})
	t.Run("round robin", func(t *testing.T) {
		for name, s := range map[string]subject{"classic": ttlQueue("classic"), "quorum": ttlQueue("quorum"), "route": route, "ladder": ladder} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				v := vhostOn(t, nodes[0])
				balancer := acctest.HTTPProxy(t, v.Endpoint, roundRobin(t, nodes))
				// The second address is a proxy, which hides the connection's own address from the broker.
				for _, amqp := range []*url.URL{vhostOn(t, nodes[1]).Config().AMQPEndpoint, acctest.NewTCPProxy(t, vhostOn(t, nodes[2]).AMQPEndpoint).URL} {
					s.liveThrough(t, v, with(login(v.NewUser("management")), object{"endpoint": balancer.String(), "amqp_endpoint": amqp.String()}))
				}
			})
		}
	})
	t.Run("no duplicates from a queue on another node", func(t *testing.T) {
		for range 12 {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				v, s := vhostOn(t, nodes[0]), ttlQueue("classic")
				d := filled(t, v, s)
				d.settings = object{"endpoint": acctest.HTTPProxy(t, v.Endpoint, roundRobin(t, nodes)).String(), "amqp_endpoint": nodes[1].AMQPEndpoint}
				d.converge(s.second)
				v.WantMessages("q", backlog...)
			})
		}
	})
	t.Run("a node dies in a rebuild", func(t *testing.T) { testNodeDies(t, nodes) })
	t.Run("no leader", func(t *testing.T) { testNoLeader(t, nodes) })
}

func testNodeDies(t *testing.T, nodes []*testbroker.Node) {
	v, s, victim := vhostOn(t, nodes[0]), ttlQueue("quorum"), nodes[2]
	d := filled(t, v, s)
	// The victim makes the holding queues, so it leads them, and it carries the messages.
	g := newGate(t, acctest.NewVhostOn(t, victim.Endpoint, victim.AMQPEndpoint))
	balance, swap, killed := roundRobin(t, nodes), once(http.MethodDelete, "/q"), atomic.Bool{}
	g.set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if swap(r) {
			victim.Kill()
			killed.Store(true)
		}
		if killed.Load() {
			balance(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	d.settings = object{"endpoint": g.String(), "amqp_endpoint": victim.AMQPEndpoint, "max_retries": 2}
	stop := v.KeepPublishing("amq.topic", "kept", 20*time.Millisecond)
	defer stop()
	wantError(t, d.apply(s.second), "is unfinished", "Apply again")
	d.settings = with(d.settings, object{"amqp_endpoint": nodes[1].AMQPEndpoint, "max_retries": 2})
	// The queue gets its messages back while the node is down. Removing the holding queues may have to wait.
	if err := d.apply(s.second); err != nil {
		wantError(t, err, "is unfinished")
	}
	if ready := v.Ready("q"); ready < len(backlog) {
		t.Errorf("the queue holds %d messages", ready)
	}
	must(t, victim.Start(t.Context()))
	d.converge(s.second)
	wantRebuilt(v, append(stop(), backlog...))
}

func testNoLeader(t *testing.T, nodes []*testbroker.Node) {
	last := vhostOn(t, nodes[2])
	last.API("PUT", "queues/%v/classic", object{"durable": true})
	last.API("PUT", "queues/%v/alone", object{"durable": true, "arguments": object{"x-queue-type": "quorum", "x-quorum-initial-group-size": 1}})
	last.API("PUT", "queues/%v/replicated", object{"durable": true, "arguments": object{"x-queue-type": "quorum"}})
	queues := []string{"classic", "alone", "replicated"}
	drivers := map[string]*driver{}
	for _, name := range queues {
		last.Publish("", name, backlog...)
		d := newDriver(t, last, "rabbitmq_ttl_queue")
		d.settings = object{"endpoint": nodes[0].Endpoint, "amqp_endpoint": nodes[0].AMQPEndpoint, "max_retries": 0}
		d.state = d.value(d.schema(), object{"id": name, "name": name, "vhost": last.Name})
		drivers[name] = d
	}

	refused := func(name, cause string) {
		err := drivers[name].apply(nil)
		if err == nil || !strings.Contains(err.Error(), "node is down") {
			wantError(t, err, cause)
		}
	}

	must(t, nodes[2].Stop(t.Context()))
	refused("classic", "node may be down")
	refused("alone", "has no leader")
	refused("replicated", "still holds 5 messages")
	nodes[1].Kill()
	refused("replicated", "has no leader")

	must(t, change.Each(nodes[1:], func(n *testbroker.Node) error { return n.Start(t.Context()) }))
	for _, name := range queues {
		last.WantMessages(name, backlog...)
	}
}
