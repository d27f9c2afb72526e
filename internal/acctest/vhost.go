// Package acctest gives tests a vhost on a real broker, a Terraform workspace and faulty proxies.
package acctest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest/testbroker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Vhost is one test's own virtual host. Its methods fail the test on any error.
type Vhost struct {
	Name    string
	Version topology.Version
	// Endpoint and AMQPEndpoint carry an administrator's credentials.
	Endpoint, AMQPEndpoint *url.URL

	t    testing.TB
	conn *amqp.Connection
}

// JSON is a request body.
type JSON = map[string]any

// NewVhost makes a vhost on the test broker, and deletes it after the test. Without TF_ACC the test
// is skipped; with it, a missing broker is a failure.
func NewVhost(t testing.TB) *Vhost {
	t.Helper()
	if os.Getenv("TF_ACC") == "" {
		t.Skip("needs a broker: run make test")
	}
	return NewVhostOn(t, os.Getenv(testbroker.EndpointVar), os.Getenv(testbroker.AMQPEndpointVar))
}

// NewVhostOn is NewVhost on the given broker.
func NewVhostOn(t testing.TB, endpoint, amqpEndpoint string) *Vhost {
	t.Helper()
	// The name has what URLs and import IDs must escape, so that every test covers it.
	v := &Vhost{Name: "tf/test @" + strings.ToLower(rand.Text()[:10]), t: t}
	var err error
	if v.Endpoint, err = broker.ParseEndpoint(endpoint); err != nil {
		t.Fatalf("%s: %v", testbroker.EndpointVar, err)
	}
	if v.AMQPEndpoint, err = broker.ParseAMQPEndpoint(amqpEndpoint); err != nil {
		t.Fatalf("%s: %v", testbroker.AMQPEndpointVar, err)
	}
	v.Create(nil)
	t.Cleanup(func() {
		if v.conn != nil {
			_ = v.conn.CloseDeadline(time.Now().Add(time.Second))
		}
		_, _, _ = v.request("DELETE", "vhosts/%v", nil)
	})
	info, err := v.Client().Info(context.Background())
	v.must(err)
	v.Version = info.Version
	return v
}

func (v *Vhost) must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// Create makes the vhost, or changes its settings, and gives the administrator every permission on it.
func (v *Vhost) Create(settings JSON) {
	v.t.Helper()
	if settings == nil {
		settings = JSON{}
	}
	v.API("PUT", "vhosts/%v", settings)
	v.API("PUT", "permissions/%v/"+url.PathEscape(v.Endpoint.User.Username()), JSON{"configure": ".*", "write": ".*", "read": ".*"})
}

// NewUser makes a user with every permission on this vhost and no other, and deletes it after the test.
func (v *Vhost) NewUser(tags string) *url.Userinfo {
	v.t.Helper()
	name, password := "tf-test-"+strings.ToLower(rand.Text()[:10]), rand.Text()
	v.API("PUT", "users/"+name, JSON{"password": password, "tags": tags})
	v.API("PUT", "permissions/%v/"+name, JSON{"configure": ".*", "write": ".*", "read": ".*"})
	v.DeleteAfterTest("users/" + name)
	return url.UserPassword(name, password)
}

// DeleteAfterTest deletes what a management path names after the test, if it is still there.
func (v *Vhost) DeleteAfterTest(path string) {
	v.t.Cleanup(func() { _, _, _ = v.request("DELETE", path, nil) })
}

// Config returns the client settings for the administrator.
func (v *Vhost) Config() broker.Config {
	password, _ := v.Endpoint.User.Password()
	return broker.Config{
		Endpoint: v.Endpoint, AMQPEndpoint: &url.URL{Scheme: v.AMQPEndpoint.Scheme, Host: v.AMQPEndpoint.Host},
		Username: v.Endpoint.User.Username(), Password: password, Timeout: time.Minute, MaxRetries: 2, UserAgent: "acctest",
	}
}

// Client returns a new client.
func (v *Vhost) Client() *broker.Client { return broker.New(v.Config()) }

// Try makes a management request and returns its status and body. %v in the path stands for the vhost.
func (v *Vhost) Try(method, path string, body any) (int, []byte) {
	v.t.Helper()
	status, reply, err := v.request(method, path, body)
	v.must(err)
	return status, reply
}

// API is Try for a request that must succeed.
func (v *Vhost) API(method, path string, body any) []byte {
	v.t.Helper()
	status, reply := v.Try(method, path, body)
	// RabbitMQ 3.13 can answer the delete of a shovel with 500. The provider repeats it too.
	for attempt := 0; method == http.MethodDelete && status == http.StatusInternalServerError && attempt < 10; attempt++ {
		time.Sleep(300 * time.Millisecond)
		if status, reply = v.Try(method, path, body); status == http.StatusNotFound {
			return nil
		}
	}
	if status >= 300 {
		v.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return reply
}

func (v *Vhost) request(method, path string, body any) (int, []byte, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return 0, nil, err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, v.Endpoint.String()+"/api/"+strings.ReplaceAll(path, "%v", url.PathEscape(v.Name)), &payload)
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	return resp.StatusCode, reply, err
}

// DeclareQueue makes a durable queue, as something else than Terraform would, and returns it.
func (v *Vhost) DeclareQueue(name string, kind topology.QueueType, arguments topology.Table) topology.Queue {
	v.t.Helper()
	q := topology.Queue{Vhost: v.Name, Name: name, Type: kind, Durable: true, Arguments: arguments}
	v.API("PUT", "queues/%v/"+url.PathEscape(name), JSON{"durable": true, "arguments": q.DeclareArguments()})
	return q
}

// DeclareExchange makes a durable exchange.
func (v *Vhost) DeclareExchange(name string, kind topology.ExchangeType) {
	v.t.Helper()
	v.API("PUT", "exchanges/%v/"+url.PathEscape(name), JSON{"type": kind, "durable": true})
}

// Bind binds a queue.
func (v *Vhost) Bind(exchange, key, queue string) {
	v.t.Helper()
	v.API("POST", "bindings/%v/e/"+url.PathEscape(exchange)+"/q/"+url.PathEscape(queue), JSON{"routing_key": key})
}

// Queue reads a queue that must exist.
func (v *Vhost) Queue(name string) topology.Queue {
	v.t.Helper()
	q, err := v.Client().Queue(context.Background(), v.Name, name)
	v.must(err)
	return q
}

// Objects lists what the vhost holds beyond the built-in exchanges, sorted, as "queue q",
// "exchange x", "binding x -key-> q" and "policy p".
func (v *Vhost) Objects() []string {
	v.t.Helper()
	ctx, c := context.Background(), v.Client()
	var all []string
	queues, err := c.Queues(ctx, v.Name)
	v.must(err)
	for _, q := range queues {
		all = append(all, "queue "+q.Name)
	}
	exchanges, err := c.Exchanges(ctx, v.Name)
	v.must(err)
	for _, x := range exchanges {
		if x.Name != "" && !strings.HasPrefix(x.Name, "amq.") {
			all = append(all, "exchange "+x.Name)
		}
	}
	bindings, err := c.Bindings(ctx, v.Name)
	v.must(err)
	for _, b := range bindings {
		all = append(all, fmt.Sprintf("binding %s -%s-> %s", b.Source, b.RoutingKey, b.Destination))
	}
	policies, err := c.Policies(ctx, v.Name)
	v.must(err)
	for _, p := range policies {
		all = append(all, p.Kind()+" "+p.Name)
	}
	slices.Sort(all)
	return all
}

// WantObjects fails unless Objects gives exactly these, in any order.
func (v *Vhost) WantObjects(want ...string) {
	v.t.Helper()
	if got := v.Objects(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		v.t.Fatalf("the vhost holds %q, want %q", got, want)
	}
}

// Eventually polls until the condition holds, and fails the test after a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
