package tfkit

import (
	"context"
	"math/big"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Underlying returns the value inside a dynamic one, and any other value as it is.
func Underlying(v attr.Value) attr.Value {
	if dynamic, ok := v.(types.Dynamic); ok && Known(dynamic) {
		return Underlying(dynamic.UnderlyingValue())
	}
	return v
}

// Entries returns the entries of a known object or map.
func Entries(v attr.Value) (map[string]attr.Value, bool) {
	switch v := Underlying(v).(type) {
	case types.Object:
		return v.Attributes(), Known(v)
	case types.Map:
		return v.Elements(), Known(v)
	}
	return nil, false
}

// Items returns the items of a known tuple, list or set.
func Items(v attr.Value) ([]attr.Value, bool) {
	switch v := Underlying(v).(type) {
	case types.Tuple:
		return v.Elements(), Known(v)
	case types.List:
		return v.Elements(), Known(v)
	case types.Set:
		return v.Elements(), Known(v)
	}
	return nil, false
}

// ValueOf returns any Terraform value as a Value. Null is the unset Value, and nulls inside are left out.
func ValueOf(v attr.Value) topology.Value {
	if v == nil {
		return ""
	}
	v = Underlying(v)
	if v.IsNull() {
		return ""
	}
	if v.IsUnknown() {
		return topology.Unknown
	}
	switch v := v.(type) {
	case types.String:
		return topology.String(v.ValueString())
	case types.Bool:
		return topology.Bool(v.ValueBool())
	case types.Int64:
		return topology.Int(v.ValueInt64())
	case types.Number:
		return numberValue(v.ValueBigFloat())
	}
	if table, ok := TableOf(v); ok {
		return table.Value()
	}
	var values []topology.Value
	items, _ := Items(v)
	for _, item := range items {
		if value := ValueOf(item); value.IsSet() {
			values = append(values, value)
		}
	}
	return topology.List(values)
}

func numberValue(n *big.Float) topology.Value {
	if n.IsInt() {
		return topology.Value(n.Text('f', 0))
	}
	f, _ := n.Float64()
	return topology.Float(f)
}

// TableOf returns a known object or map as a Table, whose values may be Unknown.
func TableOf(v attr.Value) (topology.Table, bool) {
	entries, ok := Entries(v)
	table := make(topology.Table, len(entries))
	for key, entry := range entries {
		if value := ValueOf(entry); value.IsSet() {
			table[key] = value
		}
	}
	return table, ok
}

// Dynamic returns a known Value as a dynamic attribute.
func Dynamic(v topology.Value) types.Dynamic { return types.DynamicValue(attrOf(v)) }

func attrOf(v topology.Value) attr.Value {
	ctx := context.Background()
	if table, ok := v.Table(); ok {
		kinds, values := map[string]attr.Type{}, map[string]attr.Value{}
		for key, entry := range table {
			values[key] = attrOf(entry)
			kinds[key] = values[key].Type(ctx)
		}
		return types.ObjectValueMust(kinds, values)
	}
	if items, ok := v.List(); ok {
		kinds, values := make([]attr.Type, len(items)), make([]attr.Value, len(items))
		for i, item := range items {
			values[i] = attrOf(item)
			kinds[i] = values[i].Type(ctx)
		}
		return types.TupleValueMust(kinds, values)
	}
	if b := Boolean(v); Known(b) {
		return b
	}
	if !strings.HasPrefix(string(v), `"`) {
		// Terraform reads numbers at this precision.
		if n, _, err := big.ParseFloat(string(v), 10, 512, big.ToNearestEven); err == nil {
			return types.NumberValue(n)
		}
	}
	return Text(v)
}
