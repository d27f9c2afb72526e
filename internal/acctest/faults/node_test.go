//go:build unix && faults

package faults

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest/testbroker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func init() { thorough = true }

var kinds = []string{"classic", "quorum"}

// TestNode runs its cases in turn on one node, which has a path prefix, TLS and OAuth 2.
func TestNode(t *testing.T) {
	ca := newAuthority(t)
	ports, err := testbroker.FreePorts(2)
	must(t, err)
	config := fmt.Sprintf(`management.ssl.ip = 127.0.0.1
management.ssl.port = %d
listeners.ssl.1 = 127.0.0.1:%d
auth_backends.1 = internal
auth_backends.2 = rabbit_auth_backend_oauth2
auth_oauth2.resource_server_id = rabbitmq
auth_oauth2.signing_keys.test = %s
`, ports[0], ports[1], ca.path("signing.pem"))
	for _, prefix := range []string{"management.ssl", "ssl_options"} {
		config += fmt.Sprintf("%[1]s.cacertfile = %[2]s\n%[1]s.certfile = %[3]s\n%[1]s.keyfile = %[4]s\n%[1]s.verify = verify_peer\n%[1]s.fail_if_no_peer_cert = true\n",
			prefix, ca.path("ca.pem"), ca.path("server.pem"), ca.path("server.key"))
	}
	node := startNodes(t, testbroker.Options{PathPrefix: "/rabbit/mq", Plugins: []string{"rabbitmq_auth_backend_oauth2"}, Config: func(int) string { return config }})[0]

	t.Run("TLS", func(t *testing.T) { testTLS(t, node, ca, ports[0], ports[1]) })
	t.Run("token", func(t *testing.T) { testToken(t, node, ca) })
	t.Run("AMQP leads to another broker", func(t *testing.T) { testAnotherBroker(t, node) })
	for _, kind := range kinds {
		t.Run("alarm/"+kind, func(t *testing.T) { testAlarm(t, node, ttlQueue(kind)) })
		t.Run("restart/"+kind, func(t *testing.T) { testRestart(t, node, ttlQueue(kind)) })
	}
}

func testTLS(t *testing.T, node *testbroker.Node, ca *authority, managementPort, amqpPort int) {
	v := vhostOn(t, node)
	secure := *v.Endpoint
	secure.Scheme, secure.Host = "https", fmt.Sprintf("127.0.0.1:%d", managementPort)
	settings := object{
		"endpoint": secure.String(), "amqp_endpoint": "", "max_retries": 0,
		"cacert_file": ca.path("ca.pem"), "clientcert_file": ca.path("client.pem"), "clientkey_file": ca.path("client.key"),
	}
	s := ttlQueue("quorum")
	d := newDriver(t, v, s.typeName)
	for cause, change := range map[string]object{
		"unknown authority": {"cacert_file": ""},
		"did not answer":    {"clientcert_file": "", "clientkey_file": ""},
	} {
		d.settings = with(settings, change)
		wantError(t, d.apply(s.first), cause)
	}
	acctest.Eventually(t, "the listeners are reported", func() bool { return strings.Contains(string(v.API("GET", "overview", nil)), "amqp/ssl") })
	s.liveThrough(t, v, settings)
	if !strings.Contains(node.Log(), fmt.Sprintf("-> 127.0.0.1:%d", amqpPort)) {
		t.Error("the rebuild did not use the TLS listener")
	}
	route.liveThrough(t, v, with(settings, object{"cacert_file": "", "insecure": true}))
}

func testToken(t *testing.T, node *testbroker.Node, ca *authority) {
	v := vhostOn(t, node)
	bare := *v.Endpoint
	bare.User = nil
	ttlQueue("quorum").liveThrough(t, v, object{"endpoint": bare.String(), "token": ca.token(time.Hour)})

	d := newDriver(t, v, route.typeName)
	d.settings = with(d.settings, object{"endpoint": bare.String(), "token": ca.token(-time.Minute)})
	wantError(t, d.apply(route.first), "401", "token")
}

func testAlarm(t *testing.T, node *testbroker.Node, s subject) {
	v := vhostOn(t, node)
	watermark := func(bytes string, wantStatus int) {
		if _, err := node.Ctl(t.Context(), "set_vm_memory_high_watermark", "absolute", bytes); err != nil {
			t.Error(err)
		}
		acctest.Eventually(t, "the alarm follows the watermark", func() bool {
			status, _ := v.Try("GET", "health/checks/alarms", nil)
			return status == wantStatus
		})
	}
	defer watermark("4GB", http.StatusOK) // Or a failure would block the next case.
	d := filled(t, v, s)
	g := gated(t, v, d)
	watermark("1", http.StatusServiceUnavailable)
	wantError(t, d.apply(s.second), "cannot be rebuilt", "alarm")
	v.WantObjects("queue q", "binding amq.topic -kept-> q", "binding amq.topic -old-> q")
	watermark("4GB", http.StatusOK)

	// The alarm goes off once the old queue is gone.
	d.settings["request_timeout"] = "8s"
	g.set(where(once(http.MethodDelete, "/q"), after(func() { watermark("1", http.StatusServiceUnavailable) })))
	d.settings["max_retries"] = 3
	wantError(t, d.apply(s.second), "is unfinished", "clear the alarm", "The queue has its bindings")
	watermark("4GB", http.StatusOK)
	d.converge(s.second)
	wantRebuilt(v, backlog)
}

func testRestart(t *testing.T, node *testbroker.Node, s subject) {
	v := vhostOn(t, node)
	d := filled(t, v, s)
	g, restarted := gated(t, v, d), make(chan error, 1)
	d.settings["max_retries"] = 10
	g.set(where(once(http.MethodDelete, "/q"), after(func() {
		if err := node.Stop(t.Context()); err != nil {
			t.Error(err)
		}
		go func() { restarted <- node.Start(t.Context()) }()
	})))
	if err := d.apply(s.second); err != nil {
		t.Log(err)
		wantError(t, err, "is unfinished", "Apply again")
	}
	must(t, <-restarted)
	d.converge(s.second)
	wantRebuilt(v, backlog)
}

func testAnotherBroker(t *testing.T, node *testbroker.Node) {
	v, s := acctest.NewVhost(t), ttlQueue("quorum")
	d, other := filled(t, v, s), vhostOn(t, node)
	other.Name = v.Name
	other.Create(nil)
	other.DeclareQueue("q", topology.Quorum, nil)
	// The two may share their cluster name, and then only the queue's own report tells.
	acctest.Eventually(t, "the queue reports its messages", func() bool {
		q, err := v.Client().QueueWithTotals(t.Context(), v.Name, "q")
		return err == nil && q.Totals != nil && q.Totals.Messages > 0
	})
	d.settings["amqp_endpoint"] = node.AMQPEndpoint
	wantError(t, d.apply(nil), "still holds 5 messages")
	v.WantMessages("q", backlog...)
}

func TestNodeWithoutMetricsCollector(t *testing.T) {
	t.Parallel()
	node := startNodes(t, testbroker.Options{Config: func(int) string { return "management_agent.disable_metrics_collector = true" }})[0]
	for name, s := range map[string]subject{"classic": ttlQueue("classic"), "quorum": ttlQueue("quorum"), "route": route, "ladder": ladder} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.liveThrough(t, vhostOn(t, node), nil)
		})
	}
	for _, kind := range kinds {
		t.Run("guard/"+kind, func(t *testing.T) {
			t.Parallel()
			v := vhostOn(t, node)
			d := filled(t, v, ttlQueue(kind))
			wantError(t, d.apply(nil), "still holds 5 messages")
			d.settings["amqp_endpoint"] = acctest.ClosedAMQP(t).String()
			wantError(t, d.apply(nil), map[string]string{"classic": "still holds 5 messages", "quorum": "metrics collector is off"}[kind])
			v.WantMessages("q", backlog...)
		})
	}
	t.Run("guard/held dead letters", func(t *testing.T) {
		t.Parallel()
		v := vhostOn(t, node)
		v.DeclareExchange("nowhere", topology.Fanout)
		d := newDriver(t, v, "rabbitmq_ttl_queue")
		holding := object{"name": "q", "type": "quorum", "message_ttl": "0", "overflow": "reject-publish", "dead_letter_strategy": "at-least-once", "dead_letter": object{"exchange": "nowhere"}}
		must(t, d.apply(holding))
		v.Publish("", "q", "held")
		wantError(t, d.apply(nil), "1 undelivered dead letter")
	})
}
