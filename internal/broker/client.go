package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Client reads and changes one broker. It connects on first use, is safe for concurrent use, and
// is meant to last for one Terraform walk. Its reads are live; View gives cheaper ones.
type Client struct {
	cfg       Config
	base      string
	transport *transport
	written   atomic.Bool
	// policyChange keeps declarations apart from changes of policy. The broker leaves an object that
	// is declared during one with the policy from before it.
	policyChange sync.RWMutex

	info     memo[struct{}, Info]
	vhosts   memo[struct{}, []vhostEntry]
	overview memo[struct{}, fullOverview]
	probes   probePool
	view     View
	// clusterAliases holds the other cluster names that this cluster's nodes give over AMQP.
	clusterAliases sync.Map

	queueLists    batcher[string, topology.Queue]
	exchangeLists batcher[string, topology.Exchange]
	policyLists   batcher[string, topology.Policy]
}

// New returns a client. With no Endpoint, every call fails with ErrNotConfigured.
func New(cfg Config) *Client {
	c := &Client{}
	if cfg.Endpoint != nil {
		endpoint := *cfg.Endpoint
		endpoint.User = nil
		cfg.Endpoint, c.base = &endpoint, endpoint.String()
	}
	c.cfg, c.transport, c.view.client = cfg, newTransport(cfg), c
	return c
}

// Configured reports whether the client knows where the broker is.
func (c *Client) Configured() bool { return c.cfg.Endpoint != nil }

// HasWritten reports whether the client has tried to change anything, which means that an apply is under way.
func (c *Client) HasWritten() bool { return c.written.Load() }

// Info describes the broker.
type Info struct {
	Version     topology.Version
	ClusterName string
	// Queues counts the queues of every vhost that the user can see.
	Queues int
	// DefaultQueueType is the node's own default, where it tells.
	DefaultQueueType string
}

// Info returns what the broker says of itself, asking once.
func (c *Client) Info(ctx context.Context) (Info, error) {
	return c.info.get(ctx, struct{}{}, func(ctx context.Context) (Info, error) {
		var overview struct {
			Version          string         `json:"rabbitmq_version"`
			ClusterName      string         `json:"cluster_name"`
			DefaultQueueType string         `json:"default_queue_type"`
			Totals           topology.Table `json:"object_totals"`
		}
		err := c.request(ctx, http.MethodGet, "overview?disable_stats=true", nil, &overview)
		if errors.Is(err, ErrNotFound) || err == nil && overview.Version == "" {
			return Info{}, fmt.Errorf("%w: nothing is at %s/api/overview. Check the path in endpoint", ErrNotAPI, c.base)
		}
		if err != nil {
			return Info{}, err
		}
		version, err := topology.ParseVersion(overview.Version)
		if err == nil && version.Before(3, 13) {
			err = fmt.Errorf("the broker runs RabbitMQ %s, and this provider needs 3.13 or later", overview.Version)
		}
		queues, _ := overview.Totals["queues"].Int()
		return Info{version, overview.ClusterName, int(queues), overview.DefaultQueueType}, err
	})
}

// apiPath joins escaped segments.
func apiPath(segments ...string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return strings.Join(escaped, "/")
}

// get decodes a path under /api. It serves the reads that rabbit-hole gets wrong: it rounds
// large numbers and takes a missing count for zero.
func get[T any](ctx context.Context, c *Client, path string) (T, error) {
	var out T
	err := c.request(ctx, http.MethodGet, path, nil, &out)
	return out, c.verified(ctx, err)
}

// send makes a write that rabbit-hole gets wrong. body may be nil.
func (c *Client) send(ctx context.Context, method, path string, body any) error {
	c.written.Store(true)
	return c.verified(ctx, c.request(ctx, method, path, body, nil))
}

// write makes one of rabbit-hole's calls on the shared transport, under ctx.
func (c *Client) write(ctx context.Context, call func(*rabbithole.Client) (*http.Response, error)) error {
	if !c.Configured() {
		return ErrNotConfigured
	}
	c.written.Store(true)
	hole, err := rabbithole.NewTLSClient(c.base, "", "", roundTripperFunc(func(req *http.Request) (*http.Response, error) {
		return c.transport.do(ctx, req)
	}))
	if err != nil {
		return err
	}
	resp, err := call(hole)
	if err != nil {
		return c.verified(ctx, withoutURL(err))
	}
	return resp.Body.Close()
}

// verified lets a 404 mean "does not exist" only from a URL that is known to be the management API.
func (c *Client) verified(ctx context.Context, err error) error {
	if errors.Is(err, ErrNotFound) {
		if _, infoErr := c.Info(ctx); infoErr != nil {
			return infoErr
		}
	}
	return err
}

func (c *Client) request(ctx context.Context, method, path string, body, out any) error {
	if !c.Configured() {
		return ErrNotConfigured
	}
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+"/api/"+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.transport.do(ctx, req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if out == nil {
		return nil
	}
	if err := json.NewDecoder(resp.Body).Decode(out); err != nil {
		return fmt.Errorf("GET /api/%s: %w: %w", path, ErrNotAPI, err)
	}
	return nil
}

// untyped hands a table to rabbit-hole, which writes each Value as it is.
func untyped(t topology.Table) map[string]any {
	out := make(map[string]any, len(t))
	for key, v := range t {
		out[key] = v
	}
	return out
}

func convert[A, B any](in []A, f func(A) B) []B {
	out := make([]B, len(in))
	for i, item := range in {
		out[i] = f(item)
	}
	return out
}

// MaxRetries is how often a request that got no answer is tried again.
func (c *Client) MaxRetries() int { return c.cfg.MaxRetries }
