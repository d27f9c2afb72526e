package tfkit

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/defaults"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// attributeDefault is the default of an attribute, which is in a list block unless block is "".
type attributeDefault struct {
	block, name string
	value       tftypes.Value
}

func defaultsOf(ctx context.Context, s schema.Schema) []attributeDefault {
	var all []attributeDefault
	add := func(block string, attributes map[string]schema.Attribute) {
		for name, a := range attributes {
			if v := DefaultOf(ctx, a); v != nil {
				value, _ := v.ToTerraformValue(ctx) // On an error it equals nothing, so nothing is settled.
				all = append(all, attributeDefault{block, name, value})
			}
		}
	}
	add("", s.Attributes)
	for name, block := range s.Blocks {
		if list, ok := block.(schema.ListNestedBlock); ok {
			add(name, list.NestedObject.Attributes)
		}
	}
	return all
}

// DefaultOf returns an attribute's default, or nil if it has none. It knows the kinds of attribute
// that have a default in this provider, and a test holds the schemas to that.
func DefaultOf(ctx context.Context, attribute schema.Attribute) attr.Value {
	switch a := attribute.(type) {
	case schema.BoolAttribute:
		if resp := new(defaults.BoolResponse); a.Default != nil {
			a.Default.DefaultBool(ctx, defaults.BoolRequest{}, resp)
			return resp.PlanValue
		}
	case schema.StringAttribute:
		if resp := new(defaults.StringResponse); a.Default != nil {
			a.Default.DefaultString(ctx, defaults.StringRequest{}, resp)
			return resp.PlanValue
		}
	case schema.Int64Attribute:
		if resp := new(defaults.Int64Response); a.Default != nil {
			a.Default.DefaultInt64(ctx, defaults.Int64Request{}, resp)
			return resp.PlanValue
		}
	case schema.ListAttribute:
		if resp := new(defaults.ListResponse); a.Default != nil {
			a.Default.DefaultList(ctx, defaults.ListRequest{}, resp)
			return resp.PlanValue
		}
	case schema.MapAttribute:
		if resp := new(defaults.MapResponse); a.Default != nil {
			a.Default.DefaultMap(ctx, defaults.MapRequest{}, resp)
			return resp.PlanValue
		}
	}
	return nil
}

// holdsDefaults reports whether the state has the default wherever the configuration has nothing.
func holdsDefaults(all []attributeDefault, config, state tftypes.Value) bool {
	for _, d := range all {
		if !slices.EqualFunc(d.in(config), d.in(state), func(given, had tftypes.Value) bool { return !given.IsNull() || had.Equal(d.value) }) {
			return false
		}
	}
	return true
}

// in returns the attribute's value in each object that has it. The resource is known and has the schema's type.
func (d attributeDefault) in(resource tftypes.Value) []tftypes.Value {
	attribute := func(object tftypes.Value, name string) tftypes.Value {
		var attributes map[string]tftypes.Value
		_ = object.As(&attributes)
		return attributes[name]
	}
	if d.block == "" {
		return []tftypes.Value{attribute(resource, d.name)}
	}
	var objects []tftypes.Value
	_ = attribute(resource, d.block).As(&objects)
	values := make([]tftypes.Value, len(objects))
	for i, object := range objects {
		values[i] = attribute(object, d.name)
	}
	return values
}
