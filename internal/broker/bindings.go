package broker

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type bindingEntry struct {
	Vhost           string         `json:"vhost"`
	Source          string         `json:"source"`
	Destination     string         `json:"destination"`
	DestinationType string         `json:"destination_type"`
	RoutingKey      string         `json:"routing_key"`
	Arguments       topology.Table `json:"arguments"`
	PropertiesKey   string         `json:"properties_key"`
}

func (c *Client) bindings(ctx context.Context, path ...string) ([]topology.Binding, error) {
	entries, err := get[[]bindingEntry](ctx, c, apiPath(path...))
	bindings := make([]topology.Binding, 0, len(entries))
	for _, e := range entries {
		if e.Source != "" {
			bindings = append(bindings, topology.Binding{
				Vhost: e.Vhost, Source: e.Source, Destination: e.Destination, ToExchange: e.DestinationType == "exchange",
				RoutingKey: e.RoutingKey, Arguments: e.Arguments, PropertiesKey: e.PropertiesKey,
			})
		}
	}
	return bindings, err
}

// Bindings lists a vhost's bindings.
func (c *Client) Bindings(ctx context.Context, vhost string) ([]topology.Binding, error) {
	return c.bindings(ctx, "bindings", vhost)
}

// BindingsToQueue lists the bindings that lead to a queue. A missing queue has none.
func (c *Client) BindingsToQueue(ctx context.Context, vhost, queue string) ([]topology.Binding, error) {
	return c.bindings(ctx, "queues", vhost, queue, "bindings")
}

// BindingsToExchange lists the bindings that lead to an exchange.
func (c *Client) BindingsToExchange(ctx context.Context, vhost, exchange string) ([]topology.Binding, error) {
	return c.bindings(ctx, "exchanges", vhost, exchange, "bindings", "destination")
}

// BindingsFrom lists the bindings that start at a named exchange.
func (c *Client) BindingsFrom(ctx context.Context, vhost, exchange string) ([]topology.Binding, error) {
	return c.bindings(ctx, "exchanges", vhost, exchange, "bindings", "source")
}

// BindingsBetween lists the bindings that have the same two ends as b.
func (c *Client) BindingsBetween(ctx context.Context, b topology.Binding) ([]topology.Binding, error) {
	return c.bindings(ctx, "bindings", b.Vhost, "e", b.Source, destinationType(b)[:1], b.Destination)
}

func destinationType(b topology.Binding) string {
	if b.ToExchange {
		return "exchange"
	}
	return "queue"
}

func bindingInfo(b topology.Binding) rabbithole.BindingInfo {
	return rabbithole.BindingInfo{
		Source: b.Source, Destination: b.Destination, DestinationType: destinationType(b),
		RoutingKey: b.RoutingKey, Arguments: untyped(b.Arguments),
	}
}

// Bind makes the binding. It also succeeds if it exists.
func (c *Client) Bind(ctx context.Context, b topology.Binding) error {
	_, err := c.BindForKey(ctx, b)
	return err
}

// BindForKey is Bind, and returns the binding's properties key.
func (c *Client) BindForKey(ctx context.Context, b topology.Binding) (string, error) {
	var location string
	err := c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		resp, err := h.DeclareBinding(b.Vhost, bindingInfo(b))
		if err == nil {
			location = resp.Header.Get("Location")
		}
		return resp, err
	})
	if err != nil {
		return "", err
	}
	return url.PathUnescape(location[strings.LastIndexByte(location, '/')+1:])
}

// Unbind removes the binding. One that is gone already is no error.
func (c *Client) Unbind(ctx context.Context, b topology.Binding) error {
	if b.PropertiesKey == "" {
		between, err := c.BindingsBetween(ctx, b)
		found := topology.Among(between, []topology.Binding{b})
		if len(found) == 0 {
			return IgnoreNotFound(err)
		}
		b = found[0]
	}
	info := bindingInfo(b)
	// The broker decodes the key a second time, which gets "." and ".." past its path clean-up.
	info.PropertiesKey = strings.ReplaceAll(b.PropertiesKey, ".", "%2E")
	return IgnoreNotFound(c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) { return h.DeleteBinding(b.Vhost, info) }))
}
