package broker

import (
	"context"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Catalog looks up every kind of object. A Client does so live, and a View cheaply.
type Catalog interface {
	Reader
	Vhost(ctx context.Context, name string) (topology.Vhost, error)
	User(ctx context.Context, name string) (topology.User, error)
	Permissions(ctx context.Context, vhost, user string) (topology.Permissions, error)
	TopicPermissions(ctx context.Context, vhost, user string) ([]topology.TopicPermission, error)
	Parameter(ctx context.Context, component, vhost, name string) (topology.Parameter, error)
}

// The kinds here are listed for the whole broker at once, so their indexes do not part them by vhost.

// Vhost is Client.Vhost.
func (v *View) Vhost(ctx context.Context, name string) (topology.Vhost, error) {
	return v.vhosts.get(ctx, v.client, "", name, source[topology.Vhost]{
		one: func(ctx context.Context, _, _ string) (topology.Vhost, error) { return v.client.Vhost(ctx, name) },
		all: byName(v.client.vhostsAt, func(h topology.Vhost) string { return h.Name }),
	})
}

// User is Client.User.
func (v *View) User(ctx context.Context, name string) (topology.User, error) {
	return v.users.get(ctx, v.client, "", name, source[topology.User]{
		one: func(ctx context.Context, _, _ string) (topology.User, error) { return v.client.User(ctx, name) },
		all: byName(listing(v.client, "users", userEntry.user), func(u topology.User) string { return u.Name }),
	})
}

// Permissions is Client.Permissions.
func (v *View) Permissions(ctx context.Context, vhost, user string) (topology.Permissions, error) {
	return v.permissions.get(ctx, v.client, "", apiPath(vhost, user), source[topology.Permissions]{
		one: func(ctx context.Context, _, _ string) (topology.Permissions, error) {
			return v.client.Permissions(ctx, vhost, user)
		},
		all: byName(listing(v.client, "permissions", permissionsEntry.permissions), func(p topology.Permissions) string { return apiPath(p.Vhost, p.User) }),
	})
}

// TopicPermissions is Client.TopicPermissions.
func (v *View) TopicPermissions(ctx context.Context, vhost, user string) ([]topology.TopicPermission, error) {
	return v.topicPermissions.get(ctx, v.client, "", apiPath(vhost, user), source[[]topology.TopicPermission]{
		one: func(ctx context.Context, _, _ string) ([]topology.TopicPermission, error) {
			return v.client.TopicPermissions(ctx, vhost, user)
		},
		all: func(ctx context.Context, _ string) (map[string][]topology.TopicPermission, error) {
			all, err := listing(v.client, "topic-permissions", topicPermissionEntry.permission)(ctx, "")
			groups := map[string][]topology.TopicPermission{}
			for _, p := range all {
				groups[apiPath(p.Vhost, p.User)] = append(groups[apiPath(p.Vhost, p.User)], p)
			}
			return groups, err
		},
	})
}

// Parameter is Client.Parameter.
func (v *View) Parameter(ctx context.Context, component, vhost, name string) (topology.Parameter, error) {
	return v.parameters.get(ctx, v.client, component, apiPath(vhost, name), source[topology.Parameter]{
		one: func(ctx context.Context, _, _ string) (topology.Parameter, error) {
			return v.client.Parameter(ctx, component, vhost, name)
		},
		all: byName(listing(v.client, apiPath("parameters", component), parameterEntry.parameter), func(p topology.Parameter) string { return apiPath(p.Vhost, p.Name) }),
	})
}

func listing[E, V any](c *Client, path string, value func(E) V) func(context.Context, string) ([]V, error) {
	return func(ctx context.Context, _ string) ([]V, error) {
		entries, err := get[[]E](ctx, c, path)
		return convert(entries, value), err
	}
}
