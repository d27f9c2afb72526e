package tfkit

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Rule makes a validator of a plain function. It passes null and unknown values.
type Rule func(string) topology.Problems

// Description implements validator.String.
func (Rule) Description(context.Context) string { return "must be a value that the broker can use" }

// MarkdownDescription implements validator.String.
func (r Rule) MarkdownDescription(ctx context.Context) string { return r.Description(ctx) }

// ValidateString implements validator.String.
func (r Rule) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if Known(req.ConfigValue) {
		Report(&resp.Diagnostics, r(req.ConfigValue.ValueString()), topology.Ignored, At(req.Path))
	}
}

// Checked returns the validators for a rule.
func Checked(rule Rule) []validator.String { return []validator.String{rule} }

// NewName validates the name of a queue or exchange that the resource declares.
func NewName(what string) []validator.String {
	return Checked(func(name string) topology.Problems { return topology.CheckName(what, name) })
}

// Reference validates a name by which an object is looked up.
func Reference(what string) []validator.String {
	return Checked(func(name string) topology.Problems { return topology.CheckReference(what, name) })
}

// OneOf validates a choice, and suggests the nearest.
func OneOf(field string, choices ...string) []validator.String {
	return Checked(func(text string) topology.Problems { return topology.CheckChoice(field, text, choices...) })
}

// Replaces is the plan modifier of an attribute that names the object.
func Replaces() []planmodifier.String {
	return []planmodifier.String{stringplanmodifier.RequiresReplace()}
}

// VhostAttribute returns the vhost attribute.
func VhostAttribute() schema.StringAttribute {
	return schema.StringAttribute{
		MarkdownDescription: "The virtual host. Defaults to `/`. Changing it replaces the resource.",
		Optional:            true, Computed: true, Default: stringdefault.StaticString(DefaultVhost),
		Validators: Reference("vhost"), PlanModifiers: Replaces(),
	}
}

// IDAttribute returns the id attribute, which PlanID plans.
func IDAttribute(format string) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: "The import ID, `" + format + "`.", Computed: true}
}

// PlanID returns the ID of a key whose parts may be unknown.
func PlanID(vhost, name types.String) types.String {
	if !Known(vhost, name) {
		return types.StringUnknown()
	}
	return types.StringValue(Key{vhost.ValueString(), name.ValueString()}.ID())
}

// Flag returns a boolean attribute with a default.
func Flag(byDefault bool, description string) schema.BoolAttribute {
	return schema.BoolAttribute{MarkdownDescription: description, Optional: true, Computed: true, Default: booldefault.StaticBool(byDefault)}
}

// OrFalse fills in a flag that an import has left null.
func OrFalse(flag types.Bool) types.Bool { return types.BoolValue(flag.ValueBool()) }
