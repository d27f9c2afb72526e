package broker

import (
	"context"
	"net/http"
	"slices"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type userEntry struct {
	Name             string         `json:"name"`
	Tags             []string       `json:"tags"`
	Limits           topology.Table `json:"limits"`
	PasswordHash     string         `json:"password_hash"`
	HashingAlgorithm string         `json:"hashing_algorithm"`
}

func (e userEntry) user() topology.User {
	e.Tags = slices.DeleteFunc(e.Tags, func(tag string) bool { return tag == "" })
	return topology.User(e)
}

// User reads a user.
func (c *Client) User(ctx context.Context, name string) (topology.User, error) {
	e, err := get[userEntry](ctx, c, apiPath("users", name))
	return e.user(), err
}

// Login returns the name of the user that the client logs in as.
func (c *Client) Login(ctx context.Context) (string, error) {
	if c.cfg.Token == "" && c.cfg.Username != "" {
		return c.cfg.Username, nil
	}
	me, err := get[topology.Table](ctx, c, "whoami")
	return me["name"].Spelling(), err
}

// PutUser turns the user had, which is empty for a new one, into want. With no password, the user
// gets the hash in want, and with no hash either, no password login.
func (c *Client) PutUser(ctx context.Context, had, want topology.User, password string) error {
	body := topology.Table{"tags": topology.String(strings.Join(want.Tags, ","))}
	if password != "" {
		body["password"] = topology.String(password)
	} else if body["password_hash"] = topology.String(want.PasswordHash); want.HashingAlgorithm != "" {
		body["hashing_algorithm"] = topology.String(want.HashingAlgorithm)
	}
	steps := []func() error{
		func() error { return c.send(ctx, http.MethodPut, apiPath("users", want.Name), body) },
		func() error { return c.putLimits(ctx, "user-limits", want.Name, had.Limits, want.Limits) },
	}
	// The password may be this client's own, so it changes last.
	if had.Name != "" {
		slices.Reverse(steps)
	}
	if err := steps[0](); err != nil {
		return err
	}
	return steps[1]()
}

// DeleteUser deletes a user and their permissions.
func (c *Client) DeleteUser(ctx context.Context, name string) error {
	return c.remove(ctx, "users", name)
}

type permissionsEntry struct {
	Vhost     string `json:"vhost"`
	User      string `json:"user"`
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

func (e permissionsEntry) permissions() topology.Permissions { return topology.Permissions(e) }

// Permissions reads a user's permissions in a vhost.
func (c *Client) Permissions(ctx context.Context, vhost, user string) (topology.Permissions, error) {
	e, err := get[permissionsEntry](ctx, c, apiPath("permissions", vhost, user))
	return e.permissions(), err
}

// PutPermissions sets a user's permissions in a vhost.
func (c *Client) PutPermissions(ctx context.Context, p topology.Permissions) error {
	return c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		return h.UpdatePermissionsIn(p.Vhost, p.User, rabbithole.Permissions{Configure: p.Configure, Write: p.Write, Read: p.Read})
	})
}

// DeletePermissions takes a vhost away from a user.
func (c *Client) DeletePermissions(ctx context.Context, vhost, user string) error {
	return c.remove(ctx, "permissions", vhost, user)
}

type topicPermissionEntry struct {
	Vhost    string `json:"vhost"`
	User     string `json:"user"`
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}

func (e topicPermissionEntry) permission() topology.TopicPermission {
	return topology.TopicPermission(e)
}

// TopicPermissions reads a user's topic permissions in a vhost. Having none is ErrNotFound.
func (c *Client) TopicPermissions(ctx context.Context, vhost, user string) ([]topology.TopicPermission, error) {
	return listing(c, apiPath("topic-permissions", vhost, user), topicPermissionEntry.permission)(ctx, "")
}

// PutTopicPermission sets a user's permission on one exchange.
func (c *Client) PutTopicPermission(ctx context.Context, p topology.TopicPermission) error {
	return c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		return h.UpdateTopicPermissionsIn(p.Vhost, p.User, rabbithole.TopicPermissions{Exchange: p.Exchange, Write: p.Write, Read: p.Read})
	})
}

// DeleteTopicPermissions removes a user's topic permission on an exchange, or on all of them for "".
func (c *Client) DeleteTopicPermissions(ctx context.Context, vhost, user, exchange string) error {
	if exchange == "" {
		return c.remove(ctx, "topic-permissions", vhost, user)
	}
	return c.remove(ctx, "topic-permissions", vhost, user, exchange)
}
