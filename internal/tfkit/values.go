package tfkit

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Known reports whether every value is neither null nor unknown.
func Known(values ...attr.Value) bool {
	for _, v := range values {
		if v.IsNull() || v.IsUnknown() {
			return false
		}
	}
	return true
}

// Text returns a string Value as an attribute, which is null for any other Value.
func Text(v topology.Value) types.String {
	if text, ok := v.Text(); ok {
		return types.StringValue(text)
	}
	if v == topology.Unknown {
		return types.StringUnknown()
	}
	return types.StringNull()
}

// Integer returns an integer Value as an attribute, which is null for any other Value.
func Integer(v topology.Value) types.Int64 {
	if n, ok := v.Int(); ok {
		return types.Int64Value(n)
	}
	return types.Int64Null()
}

// Boolean returns a boolean Value as an attribute, which is null for any other Value.
func Boolean(v topology.Value) types.Bool {
	if b, ok := v.Bool(); ok {
		return types.BoolValue(b)
	}
	return types.BoolNull()
}

// IsDuration validates how a duration is written. Its range is for the rules that use it.
func IsDuration() []validator.String {
	return Checked(func(text string) topology.Problems {
		if _, err := topology.ParseDuration(text); err != nil {
			return topology.Problems{{Kind: topology.Refused, Summary: "Invalid duration", Detail: err.Error() + "."}}
		}
		return nil
	})
}

// Milliseconds returns a duration attribute as an integer Value. One that IsDuration refuses is Unknown.
func Milliseconds(duration types.String) topology.Value {
	if !Known(duration) {
		return ValueOf(duration)
	}
	ms, err := topology.ParseDuration(duration.ValueString())
	if err != nil {
		return topology.Unknown
	}
	return topology.Int(ms)
}

// Duration returns milliseconds from the broker as an attribute, spelt as before if they have not changed.
func Duration(ms topology.Value, prior types.String) types.String {
	n, ok := ms.Int()
	switch {
	case !ok:
		return types.StringNull()
	case Milliseconds(prior) == ms:
		return prior
	}
	return types.StringValue(topology.FormatDuration(n))
}

// PlanDuration keeps the prior spelling of a duration whose meaning has not changed.
func PlanDuration(planned, prior types.String) types.String {
	if ms := Milliseconds(planned); ms.Known() && ms == Milliseconds(prior) {
		return prior
	}
	return planned
}
