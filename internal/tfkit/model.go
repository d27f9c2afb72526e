package tfkit

import (
	"cmp"
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Resources convert their models here, because the framework's own Get and Set compile a regular
// expression for each field at each call. A model's fields are the framework's values, or for blocks
// slices of them or of models.

// Data is a configuration, a plan or a state.
type Data interface {
	tfsdk.Config | tfsdk.Plan | tfsdk.State
}

// Get reads data into a model. Null data gives the zero M.
func Get[M any, D Data](ctx context.Context, from D, diags *diag.Diagnostics) (m M) {
	data := tfsdk.State(from)
	if data.Raw.IsNull() {
		return m
	}
	value, err := data.Schema.Type().ValueFromTerraform(ctx, data.Raw)
	if !Failed(diags, path.Empty(), err, "read the resource's values") {
		fill(reflect.ValueOf(&m).Elem(), value)
	}
	return m
}

func fill(into reflect.Value, v attr.Value) {
	switch {
	case into.Type() == reflect.TypeOf(v):
		into.Set(reflect.ValueOf(v))
	case into.Kind() == reflect.Slice:
		items, _ := Items(v)
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			fill(into.Index(i), item)
		}
	default:
		attributes, _ := Entries(v)
		for _, field := range reflect.VisibleFields(into.Type()) {
			if v, ok := attributes[field.Tag.Get("tfsdk")]; ok {
				fill(into.FieldByIndex(field.Index), v)
			}
		}
	}
}

// Set writes a model into a plan or a state, and reports whether there is no error.
func Set[M any, D Data](ctx context.Context, into *D, m M, diags *diag.Diagnostics) bool {
	data := tfsdk.State(*into)
	var err error
	data.Raw, err = terraformValue(ctx, reflect.ValueOf(m), data.Schema.Type().TerraformType(ctx))
	if !Failed(diags, path.Empty(), err, "write the resource's values") {
		*into = D(data)
	}
	return !diags.HasError()
}

func terraformValue(ctx context.Context, from reflect.Value, kind tftypes.Type) (tftypes.Value, error) {
	if v, ok := reflect.TypeAssert[attr.Value](from); ok {
		if v.IsNull() {
			return tftypes.NewValue(kind, nil), nil // A zero value does not know its type.
		}
		return v.ToTerraformValue(ctx)
	}
	var content any
	var err error
	switch kind := kind.(type) {
	case tftypes.List:
		content, err = terraformItems(ctx, from, kind.ElementType)
	case tftypes.Set:
		content, err = terraformItems(ctx, from, kind.ElementType)
	case tftypes.Object:
		content, err = terraformAttributes(ctx, from, kind.AttributeTypes)
	}
	if err = cmp.Or(err, tftypes.ValidateValue(kind, content)); err != nil {
		return tftypes.Value{}, err
	}
	return tftypes.NewValue(kind, content), nil
}

func terraformItems(ctx context.Context, slice reflect.Value, kind tftypes.Type) (items []tftypes.Value, err error) {
	items = make([]tftypes.Value, slice.Len())
	for i := range items {
		if items[i], err = terraformValue(ctx, slice.Index(i), kind); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func terraformAttributes(ctx context.Context, model reflect.Value, kinds map[string]tftypes.Type) (values map[string]tftypes.Value, err error) {
	values = make(map[string]tftypes.Value, len(kinds))
	for _, field := range reflect.VisibleFields(model.Type()) {
		if name := field.Tag.Get("tfsdk"); name != "" {
			if values[name], err = terraformValue(ctx, model.FieldByIndex(field.Index), kinds[name]); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// Save is Set for a plan or state that holds before. The two models must share no slice that was written to.
func Save[M any, D Data](ctx context.Context, into *D, before, after M, diags *diag.Diagnostics) bool {
	if reflect.DeepEqual(before, after) {
		return !diags.HasError()
	}
	return Set(ctx, into, after, diags)
}

// Models returns the configuration, the plan and the prior state, of a model without list blocks.
func Models[M any](ctx context.Context, req resource.ModifyPlanRequest, diags *diag.Diagnostics) (config, plan, prior M) {
	config, prior = Get[M](ctx, req.Config, diags), Get[M](ctx, req.State, diags)
	if req.Plan.Raw.Equal(req.State.Raw) {
		return config, prior, prior
	}
	return config, Get[M](ctx, req.Plan, diags), prior
}
