package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// builtInUser is the user that a broker starts with.
const builtInUser = "guest"

// ErrOwnAccess means that something was left on the broker because the provider itself works through it.
var ErrOwnAccess = errors.New("the provider's own access rests on it")

// CreateUser makes a user. Of those that exist, it accepts only the broker's own.
func (r *Runner) CreateUser(ctx context.Context, u topology.User, password string) error {
	defer r.Lock("user", "", u.Name)()
	had, err := r.client.User(ctx, u.Name)
	switch {
	case err == nil && u.Name == builtInUser:
		return r.client.PutUser(ctx, had, u, password)
	case err == nil:
		return &ExistsError{Kind: "user", Name: u.Name}
	case !errors.Is(err, broker.ErrNotFound):
		return err
	}
	if err = r.client.PutUser(ctx, topology.User{}, u, password); err != nil {
		return Undo(ctx, err, func(ctx context.Context) error { return r.client.DeleteUser(ctx, u.Name) })
	}
	return nil
}

// DeleteUser deletes a user, but answers ErrOwnAccess for the one that the provider logs in as.
func (r *Runner) DeleteUser(ctx context.Context, name string) error {
	me, err := r.client.Login(ctx)
	if err != nil {
		return err
	}
	if me == name {
		return ErrOwnAccess
	}
	return r.client.DeleteUser(ctx, name)
}

// CreatePermissions grants permissions. Of those that exist, it replaces only what the broker grants
// by itself: to its first user in its first vhost, and to a vhost's creator, which is the provider's own user.
func (r *Runner) CreatePermissions(ctx context.Context, p topology.Permissions) error {
	defer r.Lock("permissions", p.Vhost, p.User)()
	had, err := r.client.Permissions(ctx, p.Vhost, p.User)
	if builtIn := had.Full() && p.User == builtInUser && p.Vhost == RootVhost; err == nil && !builtIn {
		var me string
		if me, err = r.client.Login(ctx); err == nil && p.User != me {
			return &ExistsError{"permission entry of user", p.Vhost, p.User}
		}
	}
	if broker.IgnoreNotFound(err) != nil {
		return err
	}
	return r.client.PutPermissions(ctx, p)
}

// DeletePermissions revokes permissions, but answers ErrOwnAccess for the provider's own: without
// them it could neither check nor destroy what is left in the vhost.
func (r *Runner) DeletePermissions(ctx context.Context, vhost, user string) error {
	me, err := r.client.Login(ctx)
	if err != nil {
		return err
	}
	if me == user {
		return ErrOwnAccess
	}
	return r.client.DeletePermissions(ctx, vhost, user)
}

// CreateTopicPermissions grants topic permissions to a user who has none in the vhost.
func (r *Runner) CreateTopicPermissions(ctx context.Context, vhost, user string, want []topology.TopicPermission) error {
	defer r.Lock("topic permissions", vhost, user)()
	had, err := r.client.TopicPermissions(ctx, vhost, user)
	if len(had) > 0 {
		return &ExistsError{"topic permission entry of user", vhost, user}
	}
	if broker.IgnoreNotFound(err) != nil {
		return err
	}
	if err = r.UpdateTopicPermissions(ctx, nil, want); err != nil {
		return Undo(ctx, err, func(ctx context.Context) error { return r.client.DeleteTopicPermissions(ctx, vhost, user, "") })
	}
	return nil
}

// UpdateTopicPermissions changes them one exchange at a time. An exchange without an entry is open
// to the user, so clearing them all first would open every one for a moment.
func (r *Runner) UpdateTopicPermissions(ctx context.Context, had, want []topology.TopicPermission) error {
	for _, p := range had {
		if !slices.ContainsFunc(want, func(w topology.TopicPermission) bool { return w.Exchange == p.Exchange }) {
			if err := r.client.DeleteTopicPermissions(ctx, p.Vhost, p.User, p.Exchange); err != nil {
				return err
			}
		}
	}
	return Each(want, func(p topology.TopicPermission) error { return r.client.PutTopicPermission(ctx, p) })
}

// CreateParameter makes a runtime parameter. It never takes over one that exists.
func (r *Runner) CreateParameter(ctx context.Context, p topology.Parameter) error {
	defer r.Lock(p.Component, p.Vhost, p.Name)()
	exists, err := broker.Found(r.client.Parameter(ctx, p.Component, p.Vhost, p.Name))
	if exists {
		return &ExistsError{strings.ReplaceAll(p.Component, "-", " "), p.Vhost, p.Name}
	}
	if err != nil {
		return err
	}
	return r.client.PutParameter(ctx, p)
}

// UpdateParameter makes the changes between had and want in one step. Keys that neither has stay as they are on the broker.
func (r *Runner) UpdateParameter(ctx context.Context, had, want topology.Parameter) error {
	p, err := r.client.Parameter(ctx, want.Component, want.Vhost, want.Name)
	if err != nil {
		return err
	}
	changes := topology.Table{}
	for key := range had.Value.With(want.Value) {
		if had.Value[key] != want.Value[key] {
			changes[key] = want.Value[key]
		}
	}
	if len(changes) == 0 {
		return nil
	}
	p.Value = p.Value.With(changes)
	return r.client.PutParameter(ctx, p)
}
