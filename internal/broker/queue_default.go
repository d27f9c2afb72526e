package broker

import (
	"context"
	"fmt"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// DefaultQueueType returns the type that a durable queue gets in the vhost when its declaration
// names none. It reads the vhost list, since only administrators may read a single vhost.
func (c *Client) DefaultQueueType(ctx context.Context, vhost string) (topology.QueueType, error) {
	// The second round is for a vhost that is newer than the list.
	for range 2 {
		vhosts, err := c.vhosts.get(ctx, struct{}{}, func(ctx context.Context) ([]vhostEntry, error) {
			return get[[]vhostEntry](ctx, c, "vhosts"+noStats)
		})
		if i := slices.IndexFunc(vhosts, func(v vhostEntry) bool { return v.Name == vhost }); i >= 0 {
			info, err := c.Info(ctx)
			for _, name := range []string{vhosts[i].DefaultQueueType, info.DefaultQueueType} {
				if name != "" && name != "undefined" {
					return topology.QueueType(name), err
				}
			}
			return topology.Classic, err
		}
		c.vhosts.forget(struct{}{})
		if err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("vhost %q was %w, or the user has no permissions on it", vhost, ErrNotFound)
}
