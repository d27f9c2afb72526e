package broker

import (
	"context"
	"net/http"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type exchangeEntry struct {
	Vhost      string                `json:"vhost"`
	Name       string                `json:"name"`
	Type       topology.ExchangeType `json:"type"`
	Durable    bool                  `json:"durable"`
	AutoDelete bool                  `json:"auto_delete"`
	Internal   bool                  `json:"internal"`
	Arguments  topology.Table        `json:"arguments"`
}

// Exchange reads an exchange. "" is the default exchange.
func (c *Client) Exchange(ctx context.Context, vhost, name string) (topology.Exchange, error) {
	if name == "" {
		name = "amq.default"
	}
	e, err := get[exchangeEntry](ctx, c, apiPath("exchanges", vhost, name)+noStats)
	return topology.Exchange(e), err
}

// Exchanges lists a vhost's exchanges. Callers share the result and must not change it.
func (c *Client) Exchanges(ctx context.Context, vhost string) ([]topology.Exchange, error) {
	return c.exchangeLists.get(ctx, vhost, func(ctx context.Context) ([]topology.Exchange, error) {
		entries, err := get[[]exchangeEntry](ctx, c, apiPath("exchanges", vhost)+noStats)
		return convert(entries, func(e exchangeEntry) topology.Exchange { return topology.Exchange(e) }), err
	})
}

// DeclareExchange makes the exchange. It also succeeds if an equivalent one exists.
func (c *Client) DeclareExchange(ctx context.Context, x topology.Exchange) error {
	c.policyChange.RLock()
	defer c.policyChange.RUnlock()
	// rabbit-hole cannot declare an internal exchange.
	return c.send(ctx, http.MethodPut, apiPath("exchanges", x.Vhost, x.Name), exchangeEntry(x))
}

// DeleteExchange deletes the exchange and its bindings. One that is gone already is no error.
func (c *Client) DeleteExchange(ctx context.Context, vhost, name string) error {
	return IgnoreNotFound(c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) { return h.DeleteExchange(vhost, name) }))
}

// DeleteUnusedExchange deletes the exchange, or answers ErrInUse if a binding starts at it.
func (c *Client) DeleteUnusedExchange(ctx context.Context, vhost, name string) error {
	return IgnoreNotFound(c.send(ctx, http.MethodDelete, apiPath("exchanges", vhost, name)+"?if-unused=true", nil))
}
