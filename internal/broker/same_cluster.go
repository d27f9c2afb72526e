package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// connectionLag is how long a new connection may take to appear in the statistics.
const connectionLag = 12 * time.Second

// checkSameCluster makes sure that the AMQP connection leads to the broker behind endpoint: with a
// forwarded management port, the same host can run quite another. Each node of a cluster that was
// never named gives a name of its own, so where they differ, endpoint must list the connection.
func (c *Client) checkSameCluster(ctx context.Context, conn *connection, want, address string) error {
	name, _ := conn.Properties["cluster_name"].(string)
	if _, seen := c.clusterAliases.Load(name); seen || name == want {
		return nil
	}
	_, err := Await(ctx, connectionLag, func() (struct{}, error) { return struct{}{}, c.findConnection(ctx, conn) })
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w: %s belongs to cluster %q, but endpoint to %q. Set amqp_endpoint or, if they are one cluster, the broker's cluster_name",
			ErrNoAMQP, address, name, want)
	}
	if err == nil {
		c.clusterAliases.Store(name, true)
	}
	return err
}

// findConnection looks for the connection's address, which is listed at once, and then for its
// name, which is listed later but survives a load balancer.
func (c *Client) findConnection(ctx context.Context, conn *connection) error {
	for _, query := range []string{noStats + "&columns=name", "?columns=name,user_provided_name"} {
		listed, err := get[[]struct {
			Addresses string `json:"name"`
			Name      any    `json:"user_provided_name"`
		}](ctx, c, "connections"+query)
		if err != nil {
			return err
		}
		for _, other := range listed {
			if other.Name == conn.name || strings.HasPrefix(other.Addresses, conn.socket.LocalAddr().String()+" ") {
				return nil
			}
		}
	}
	return ErrNotFound
}
