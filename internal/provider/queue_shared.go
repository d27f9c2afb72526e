package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file holds the attributes and the refresh of every resource that owns a queue.

const pendingRebuild = "a rebuild is unfinished"

const queueInUse = "the queue holds messages or has consumers, or a queue that holds messages needs it for its dead letters"

func forceDestroyAttribute(what string) schema.BoolAttribute {
	return tfkit.Flag(false, "Destroy even if "+what+". It must be applied before the destroy. Defaults to `false`.")
}

// guardedIfTainted returns the force_destroy to save after a create. One that failed is tainted, and
// the replacement that follows, which nobody asked for, must not discard what has arrived since.
func guardedIfTainted(force types.Bool, createErr error) types.Bool {
	return types.BoolValue(force.ValueBool() && createErr == nil)
}

func allowRebuildAttribute() schema.BoolAttribute {
	return tfkit.Flag(false, "Allow a change that rebuilds a queue while it holds messages. They are carried over, but their TTL clocks restart and duplicates are possible. Defaults to `false`.")
}

func pendingAttribute() schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: "Work that refresh has found and that the next apply will do, such as an unfinished rebuild. Null when there is none."}
}

func queueTypeAttribute() schema.StringAttribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Validators: tfkit.OneOf("queue type", string(topology.Classic), string(topology.Quorum)),
		MarkdownDescription: "`classic` or `quorum`. Unset takes the vhost's default when the queue is created, and keeps the type afterwards.",
	}
}

const declareArgumentsHelp = "The exact arguments with which an application must redeclare the queue, as a JSON object. `jsondecode` gives their values."

// declareArguments is text because a dynamic value would add its type to the state too,
// which Terraform writes whole after each change.
func declareArguments(q topology.Queue) types.String {
	return types.StringValue(string(q.DeclareArguments().Value()))
}

// pendingValue joins the descriptions of work left to do.
func pendingValue(work []string) types.String {
	if len(work) == 0 {
		return types.StringNull()
	}
	return types.StringValue(strings.Join(work, "; "))
}

func isRebuilding(pending types.String) bool {
	return strings.Contains(pending.ValueString(), pendingRebuild)
}

// observeQueue does the look-up of a Read. Where it finds nothing to refresh, it has settled the response.
func observeQueue(ctx context.Context, s *tfkit.Session, key tfkit.Key, expected []topology.Binding, importing bool, resp *resource.ReadResponse) (change.Observed, bool) {
	if !s.Online() && !importing {
		return change.Observed{}, false
	}
	o, err := s.Change.Observe(ctx, key.Vhost, key.Name, expected...)
	switch {
	case errors.Is(err, broker.ErrNotFound):
		resp.State.RemoveResource(ctx)
	case err == nil && importing && o.Type == topology.Stream:
		resp.Diagnostics.AddError(fmt.Sprintf("Queue %q is a stream", key.Name), "Streams have no TTL or dead-lettering. Import it as a rabbitmq_queue.")
		return o, false
	default:
		tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "read queue %q", key.Name)
	}
	return o, err == nil
}

// mayReturn tells Delete that it is part of a replacement for a name that was unknown at plan.
// Terraform goes through with that even if the name turns out the same.
const mayReturn = tfkit.Private[bool]("may_return")

// keepBindings has the bindings that are not the resource's own put back if the queue returns.
func keepBindings(ctx context.Context, s *tfkit.Session, private tfkit.PrivateState, key tfkit.Key, own []topology.Binding, diags *diag.Diagnostics) bool {
	return !mayReturn.Get(ctx, private, diags) ||
		!tfkit.Failed(diags, path.Empty(), s.Change.KeepBindings(ctx, key.Vhost, key.Name, own), "read the bindings of queue %q", key.Name)
}

func removal(key tfkit.Key, force types.Bool) change.Removal {
	return change.Removal{Vhost: key.Vhost, Name: key.Name, Force: force.ValueBool()}
}
