package tfkit

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// The framework's Get and Set cost as much as the rest of a refresh, so these skip what they can.
// They are for models that hold only the framework's own values, which a copy does not share.

// Get reads a configuration, plan or state into a model. The framework's own Get compiles a regular
// expression for each field at each call.
func Get[M any](ctx context.Context, schema interface{ Type() attr.Type }, raw tftypes.Value, diags *diag.Diagnostics) (m M) {
	value, err := schema.Type().ValueFromTerraform(ctx, raw)
	if Failed(diags, path.Empty(), err, "read the resource's values") {
		return m
	}
	attributes, _ := Entries(value)
	model := reflect.ValueOf(&m).Elem()
	for _, field := range reflect.VisibleFields(model.Type()) {
		if v, ok := attributes[field.Tag.Get("tfsdk")]; ok {
			model.FieldByIndex(field.Index).Set(reflect.ValueOf(v))
		}
	}
	return m
}

// Models returns the configuration, the plan and the prior state. One that is null is the zero M.
func Models[M any](ctx context.Context, req resource.ModifyPlanRequest, diags *diag.Diagnostics) (config, plan, prior M) {
	if !req.State.Raw.IsNull() {
		prior = Get[M](ctx, req.State.Schema, req.State.Raw, diags)
	}
	if req.Plan.Raw.IsNull() {
		return config, plan, prior
	}
	config = Get[M](ctx, req.Config.Schema, req.Config.Raw, diags)
	if req.Plan.Raw.Equal(req.State.Raw) {
		return config, prior, prior
	}
	return config, Get[M](ctx, req.Plan.Schema, req.Plan.Raw, diags), prior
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
