package provider

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// A move keeps what only the state knows, and leaves the ID null. The refresh that follows then
// reads the rest from the broker, as it does for an import, but takes in no binding.

func (r *ttlQueueResource) MoveState(context.Context) []resource.StateMover {
	return moveFrom("rabbitmq_queue", "force_destroy", "allow_rebuild", "pending", "timeouts.create", "timeouts.update", "timeouts.delete")
}

func (r *ttlPolicyResource) MoveState(context.Context) []resource.StateMover {
	return moveFrom("rabbitmq_policy", "force_destroy")
}

// moveFrom takes the state of a type, of this provider or of any other that is named rabbitmq.
// kept names the string and boolean attributes that carry over, where the source has them.
func moveFrom(source string, kept ...string) []resource.StateMover {
	return []resource.StateMover{{StateMover: func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		// Terraform gives the provider's full address, and OpenTofu only its name.
		if req.SourceTypeName != source || !strings.HasSuffix("/"+req.SourceProviderAddress, "/rabbitmq") {
			return
		}
		diags := &resp.Diagnostics
		var old topology.Table
		if tfkit.Failed(diags, path.Empty(), json.Unmarshal(req.SourceRawState.JSON, &old), "read the state of a %s", source) {
			return
		}
		key := tfkit.Key{Vhost: tfkit.VhostOf(tfkit.Text(old["vhost"])), Name: tfkit.Text(old["name"]).ValueString()}
		byName.SetIdentity(ctx, resp.TargetIdentity, key, diags)
		diags.Append(resp.TargetState.SetAttribute(ctx, path.Root("vhost"), key.Vhost)...)
		diags.Append(resp.TargetState.SetAttribute(ctx, path.Root("name"), key.Name)...)
		for _, name := range kept {
			at, value := path.Root(name), old[name]
			if outer, inner, nested := strings.Cut(name, "."); nested {
				block, _ := old[outer].Table()
				at, value = path.Root(outer).AtName(inner), block[inner]
			}
			if flag, ok := value.Bool(); ok {
				diags.Append(resp.TargetState.SetAttribute(ctx, at, flag)...)
			} else if text, ok := value.Text(); ok {
				diags.Append(resp.TargetState.SetAttribute(ctx, at, text)...)
			}
		}
	}}}
}

// refreshedSinceMove fails a plan whose prior state has been moved and not read, since it would look like a change of everything.
func refreshedSinceMove(priorID types.String, diags *diag.Diagnostics) bool {
	if priorID.IsNull() {
		diags.AddError("A moved resource needs a refresh", "Its settings come from the broker. Plan the move without -refresh=false.")
	}
	return !priorID.IsNull()
}
