package tfkit

import (
	"context"
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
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
