package tfkit

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// PrivateState is the framework's private state, whose type is not exported.
type PrivateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// Private names one value in private state. Its JSON form is part of the state format.
type Private[T any] string

// Get returns the value, or the zero value if there is none.
func (p Private[T]) Get(ctx context.Context, state PrivateState, diags *diag.Diagnostics) T {
	var value T
	data, more := state.GetKey(ctx, string(p))
	if OK(diags, more) && len(data) > 0 {
		if err := json.Unmarshal(data, &value); err != nil {
			diags.AddError("Cannot read private state "+string(p), err.Error())
		}
	}
	return value
}

// Set stores the value. An empty one is removed.
func (p Private[T]) Set(ctx context.Context, state PrivateState, value T, diags *diag.Diagnostics) {
	data, err := json.Marshal(value)
	if err != nil {
		diags.AddError("Cannot write private state "+string(p), err.Error())
		return
	}
	switch string(data) {
	case "null", "{}", "[]", "0", "false", `""`:
		data = nil
	}
	// Settled has no private state to write to, and needs none while nothing changes.
	if had, _ := state.GetKey(ctx, string(p)); bytes.Equal(had, data) {
		return
	}
	diags.Append(state.SetKey(ctx, string(p), data)...)
}
