package broker

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type vhostEntry struct {
	Name             string         `json:"name"`
	Description      topology.Value `json:"description"`
	DefaultQueueType string         `json:"default_queue_type"`
	Tags             []string       `json:"tags"`
	Tracing          bool           `json:"tracing"`
}

type vhostLimitsEntry struct {
	Vhost string         `json:"vhost"`
	Value topology.Table `json:"value"`
}

func (e vhostEntry) vhost(limits topology.Table) topology.Vhost {
	v := topology.Vhost{Name: e.Name, Tags: e.Tags, Tracing: e.Tracing, Limits: limits}
	v.Description, _ = e.Description.Text()
	if e.DefaultQueueType != "undefined" {
		v.DefaultQueueType = e.DefaultQueueType
	}
	return v
}

// Vhost reads a vhost and its limits. Only an administrator may.
func (c *Client) Vhost(ctx context.Context, name string) (topology.Vhost, error) {
	e, limits, err := withVhostLimits[vhostEntry](ctx, c, "/"+apiPath(name))
	return e.vhost(limits[name]), err
}

func (c *Client) vhostsAt(ctx context.Context, _ string) ([]topology.Vhost, error) {
	entries, limits, err := withVhostLimits[[]vhostEntry](ctx, c, "")
	return convert(entries, func(e vhostEntry) topology.Vhost { return e.vhost(limits[e.Name]) }), err
}

func withVhostLimits[T any](ctx context.Context, c *Client, suffix string) (found T, limits map[string]topology.Table, err error) {
	var entries []vhostLimitsEntry
	var group errgroup.Group
	group.Go(func() (err error) {
		entries, err = get[[]vhostLimitsEntry](ctx, c, "vhost-limits"+suffix)
		return err
	})
	found, err = get[T](ctx, c, "vhosts"+suffix+noStats)
	err = cmp.Or(err, group.Wait())
	limits = map[string]topology.Table{}
	for _, e := range entries {
		limits[e.Vhost] = e.Value
	}
	return found, limits, err
}

// PutVhost turns the vhost had, which is empty for a new one, into want. The broker resets whatever
// a request leaves out, so want must be whole.
func (c *Client) PutVhost(ctx context.Context, had, want topology.Vhost) error {
	defer c.vhosts.forget(struct{}{})
	body := topology.Table{"description": topology.String(want.Description), "tags": topology.String(strings.Join(want.Tags, ","))}
	if want.DefaultQueueType != "" {
		body["default_queue_type"] = topology.String(want.DefaultQueueType)
	}
	// Naming it at all makes every channel of the broker reload its settings.
	if want.Tracing != had.Tracing {
		body["tracing"] = topology.Bool(want.Tracing)
	}
	if err := c.send(ctx, http.MethodPut, apiPath("vhosts", want.Name), body); err != nil {
		return err
	}
	return c.putLimits(ctx, "vhost-limits", want.Name, had.Limits, want.Limits)
}

// putLimits works in turn, since the broker keeps an owner's limits in one record.
func (c *Client) putLimits(ctx context.Context, root, owner string, had, want topology.Table) error {
	for _, key := range had.With(want).Keys() {
		var err error
		switch at := apiPath(root, owner, key); {
		case had[key] == want[key]:
		case want[key].IsSet():
			err = c.send(ctx, http.MethodPut, at, topology.Table{"value": want[key]})
		default:
			err = c.remove(ctx, root, owner, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remove deletes what a path names. What is gone already is no error.
func (c *Client) remove(ctx context.Context, path ...string) error {
	return IgnoreNotFound(c.send(ctx, http.MethodDelete, apiPath(path...), nil))
}

// DeleteVhost deletes a vhost with all that it holds.
func (c *Client) DeleteVhost(ctx context.Context, name string) error {
	defer c.vhosts.forget(struct{}{})
	return c.remove(ctx, "vhosts", name)
}

// DeleteCheckedVhost deletes a vhost that was seen empty a moment ago. It is never retried, since the check would be stale by then.
func (c *Client) DeleteCheckedVhost(ctx context.Context, name string) error {
	return c.DeleteVhost(once(ctx), name)
}
