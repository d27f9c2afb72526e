package tfkit

import (
	"context"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/defaults"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// objectSchemaVersion is above every version that cyrilgdn/rabbitmq has written.
const objectSchemaVersion = 2

// upgradeState reads state that the older plugin SDK wrote. That SDK stores an unset attribute as
// null or as its zero value, as it happens; here it always has its default.
func upgradeState(ctx context.Context, s schema.Schema, data []byte) (tftypes.Value, error) {
	// Before version 1, a shovel's maps were empty strings.
	data = formerStrings.ReplaceAll(data, []byte("${1}null"))
	raw, err := tfprotov6.RawState{JSON: data}.UnmarshalWithOpts(s.Type().TerraformType(ctx),
		tfprotov6.UnmarshalOpts{ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true}})
	if err != nil {
		return raw, err
	}
	return tftypes.Transform(raw, func(at *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		if attribute, err := s.AttributeAtTerraformPath(ctx, at); err == nil && v.IsNull() {
			if value := DefaultOf(ctx, attribute); value != nil {
				return value.ToTerraformValue(ctx)
			}
		}
		return v, nil
	})
}

var formerStrings = regexp.MustCompile(`("destination_(?:application_|publish_)?properties":\s*)""`)

// DefaultOf returns an attribute's default, or nil if it has none.
func DefaultOf(ctx context.Context, attribute schema.Attribute) attr.Value {
	switch a := attribute.(type) {
	case schema.StringAttribute:
		if resp := new(defaults.StringResponse); a.Default != nil {
			a.Default.DefaultString(ctx, defaults.StringRequest{}, resp)
			return resp.PlanValue
		}
	case schema.BoolAttribute:
		if resp := new(defaults.BoolResponse); a.Default != nil {
			a.Default.DefaultBool(ctx, defaults.BoolRequest{}, resp)
			return resp.PlanValue
		}
	case schema.Int64Attribute:
		if resp := new(defaults.Int64Response); a.Default != nil {
			a.Default.DefaultInt64(ctx, defaults.Int64Request{}, resp)
			return resp.PlanValue
		}
	case schema.MapAttribute:
		if resp := new(defaults.MapResponse); a.Default != nil {
			a.Default.DefaultMap(ctx, defaults.MapRequest{}, resp)
			return resp.PlanValue
		}
	case schema.ListAttribute:
		if resp := new(defaults.ListResponse); a.Default != nil {
			a.Default.DefaultList(ctx, defaults.ListRequest{}, resp)
			return resp.PlanValue
		}
	}
	return nil
}
