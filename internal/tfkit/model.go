package tfkit

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

// The framework's Get and Set cost as much as the rest of a refresh, so these skip what they can.
// They are for models that hold only the framework's own values, which a copy does not share.

// Models returns the configuration, the plan and the prior state. One that is null is the zero M.
func Models[M any](ctx context.Context, req resource.ModifyPlanRequest, diags *diag.Diagnostics) (config, plan, prior M) {
	if !req.State.Raw.IsNull() {
		diags.Append(req.State.Get(ctx, &prior)...)
	}
	if req.Plan.Raw.IsNull() {
		return config, plan, prior
	}
	diags.Append(req.Config.Get(ctx, &config)...)
	if req.Plan.Raw.Equal(req.State.Raw) {
		return config, prior, prior
	}
	diags.Append(req.Plan.Get(ctx, &plan)...)
	return config, plan, prior
}

// Settable is a plan or a state.
type Settable interface {
	Set(ctx context.Context, model any) diag.Diagnostics
}

// Save writes a model into the plan or state that holds before, and reports whether there is no error.
func Save[M any](ctx context.Context, into Settable, before, after M, diags *diag.Diagnostics) bool {
	if !reflect.DeepEqual(before, after) {
		diags.Append(into.Set(ctx, &after)...)
	}
	return !diags.HasError()
}
