package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file holds what every resource that owns a queue says at plan.

// planQueueType keeps the type of an existing queue whose configuration names none.
func planQueueType(config, prior types.String) types.String {
	switch {
	case !config.IsNull():
		return config
	case prior.IsNull():
		return types.StringUnknown()
	}
	return prior
}

// typeFromVhost returns the type that an application's declaration of the queue would get.
func typeFromVhost(ctx context.Context, s *tfkit.Session, q topology.Queue) (topology.QueueType, error) {
	if !q.Durable {
		return topology.Classic, nil
	}
	t, err := s.Client.DefaultQueueType(ctx, q.Vhost)
	if err == nil && t != topology.Classic && t != topology.Quorum {
		err = &change.Refusal{
			Summary: fmt.Sprintf("The default queue type of vhost %q is %s", q.Vhost, t),
			Detail:  "That type has no TTL or dead-lettering. Set the queue's type to classic or quorum.",
		}
	}
	return t, err
}

// planRebuild says what a change of declaration will carry over, or fails if it is sure to be refused.
func planRebuild(ctx context.Context, s *tfkit.Session, had, want topology.Queue, allow bool, at func(field string) path.Path, diags *diag.Diagnostics) {
	differences := had.Differences(want)
	if len(differences) == 0 || !s.Advising() {
		return
	}
	where, changed := at(differences[0]), strings.Join(differences, ", ")
	if !want.Arguments.Known() || want.Type == "" {
		diags.AddAttributeWarning(where, fmt.Sprintf("Queue %q may be rebuilt", want.Name),
			"That depends on values that are not known until apply ("+changed+"). A rebuild keeps its bindings, and carries over messages if allow_rebuild is set.")
		return
	}
	preview, err := s.Change.PreviewRebuild(ctx, want, allow)
	if errors.Is(err, broker.ErrNotFound) || tfkit.Failed(diags, where, err, "plan the rebuild of queue %q", want.Name) {
		return
	}
	detail := fmt.Sprintf("The broker cannot change %s in place, so the queue will be declared anew. %s and %s will be carried over.",
		changed, change.Count(int64(preview.Bindings), "binding"), change.Count(preview.Messages, "message"))
	if preview.Messages > 0 {
		detail += " Their TTL clocks restart, and duplicates are possible."
	}
	if preview.Consumers > 0 {
		detail += fmt.Sprintf(" It had %s a moment ago: apply will refuse unless they have stopped.", change.Count(preview.Consumers, "consumer"))
	}
	detail += " Applications that declare the queue must use the new arguments."
	diags.AddAttributeWarning(where, fmt.Sprintf("Queue %q will be rebuilt", want.Name), detail)
}

// planQueueRemoval warns that the guard is likely to refuse. It is no error, since the counts may
// be stale and the queue may be drained before apply.
func planQueueRemoval(ctx context.Context, s *tfkit.Session, key tfkit.Key, force bool, diags *diag.Diagnostics) {
	if !s.Advising() {
		return
	}
	s.Planned.RemoveQueue(key)
	var q broker.QueueState
	var stats broker.Stats
	err := change.Together(
		func() (err error) { q, err = s.Client.View().QueueWithTotals(ctx, key.Vhost, key.Name); return err },
		func() (err error) { stats, err = s.Client.View().QueueStats(ctx, key.Vhost, key.Name); return err },
	)
	if err != nil {
		if !errors.Is(err, broker.ErrNotFound) {
			diags.AddWarning(fmt.Sprintf("Cannot tell whether queue %q is in use", key.Name), err.Error())
		}
		return
	}
	busy := &change.BusyError{Queue: key.Name, Consumers: stats.Consumers}
	if q.Totals != nil {
		busy.Totals = *q.Totals
	}
	switch {
	case busy.Messages == 0 && busy.Consumers == 0:
	case force:
		diags.AddWarning(busy.Error(), "force_destroy is set, so apply will destroy it all the same.")
	default:
		diags.AddWarning(busy.Error(), "If that still holds, apply will refuse. "+busy.Refusal().Detail)
	}
}
