package tfkit

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// The attributes here are never null, so that "unset" and "empty" plan alike, as they do in the older plugin SDK.

// OptionalText returns a string attribute with a default.
func OptionalText(byDefault, description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: description, Optional: true, Computed: true, Default: stringdefault.StaticString(byDefault), Validators: validators,
	}
}

// OptionalCount returns an attribute for a number that is not negative.
func OptionalCount(byDefault int64, description string) schema.Int64Attribute {
	return schema.Int64Attribute{
		MarkdownDescription: description, Optional: true, Computed: true, Default: int64default.StaticInt64(byDefault),
		Validators: []validator.Int64{int64validator.AtLeast(0)},
	}
}

// OptionalMap returns an attribute for a map of strings.
func OptionalMap(description string) schema.MapAttribute {
	return schema.MapAttribute{
		MarkdownDescription: description, ElementType: types.StringType, Optional: true, Computed: true, Default: mapdefault.StaticValue(TextMap(nil)),
	}
}

// TextMap returns a map attribute that is not null.
func TextMap(entries map[string]string) types.Map {
	values := make(map[string]attr.Value, len(entries))
	for key, text := range entries {
		values[key] = types.StringValue(text)
	}
	return types.MapValueMust(types.StringType, values)
}

// TextList returns a list attribute that is not null.
func TextList(items []string) types.List {
	values := make([]attr.Value, len(items))
	for i, text := range items {
		values[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, values)
}

// NameAttribute returns a required attribute that names the object.
func NameAttribute(description string, validators []validator.String) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: description, Required: true, Validators: validators, PlanModifiers: Replaces()}
}

// OneBlock returns a block that must appear exactly once. It is a list so that `settings[0]` keeps working.
func OneBlock(description string, attributes map[string]schema.Attribute) schema.ListNestedBlock {
	return schema.ListNestedBlock{
		MarkdownDescription: description + " Exactly one is required.",
		NestedObject:        schema.NestedBlockObject{Attributes: attributes},
		Validators:          []validator.List{listvalidator.IsRequired(), listvalidator.SizeBetween(1, 1)},
	}
}

// Only returns the content of a OneBlock, which is empty just after an import.
func Only[T any](block []T) (content T) {
	if len(block) > 0 {
		content = block[0]
	}
	return content
}

// InBlock returns the path of an attribute in a OneBlock.
func InBlock(block, attribute string) path.Path {
	return path.Root(block).AtListIndex(0).AtName(attribute)
}

// GlobalName is the Naming of an object that is in no vhost. Its value says what the object is.
type GlobalName string

// IdentitySchema implements Naming.
func (g GlobalName) IdentitySchema() identityschema.Schema {
	return identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"name": identityschema.StringAttribute{RequiredForImport: true, Description: "The " + string(g) + "'s name."},
	}}
}

// Import implements Naming.
func (g GlobalName) Import(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	name := req.ID
	if name == "" && req.Identity != nil {
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("name"), &name)...)
	}
	if ps := topology.CheckReference(string(g), name).AtLeast(topology.Harmful); len(ps) > 0 {
		resp.Diagnostics.AddError("Invalid import ID", ps[0].Error())
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("name"), name)...)
	resp.Diagnostics.Append(resp.Identity.SetAttribute(ctx, path.Root("name"), name)...)
}
