// Package topology describes broker objects and the rules that RabbitMQ applies to them.
// It does no I/O.
package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Value is one argument or policy value, held as canonical JSON text. That keeps 5, 5.0, "5"
// and true apart, as the broker does, loses no digits, and compares with ==.
// The zero Value means "not set".
type Value string

// Unknown stands for a value that is not known until apply. Rules say nothing about it.
const Unknown Value = "?"

// Int returns n as a Value.
func Int(n int64) Value { return Value(strconv.FormatInt(n, 10)) }

// Float returns f as a Value that the broker stores as a double.
func Float(f float64) Value {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return Value(text)
}

// Bool returns b as a Value.
func Bool(b bool) Value { return Value(strconv.FormatBool(b)) }

// String returns s as a Value.
func String(s string) Value { return encode(s) }

// List returns the items as one Value, which is Unknown if any item is.
func List(items []Value) Value {
	if slices.Contains(items, Unknown) {
		return Unknown
	}
	return encode(append([]Value{}, items...))
}

func encode[T any](v T) Value {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Sprintf("encoding %T: %v", v, err)) // Callers pass only strings, Values and decoded JSON.
	}
	return Value(strings.TrimSuffix(buf.String(), "\n"))
}

// IsSet reports whether there is a value, known or not.
func (v Value) IsSet() bool { return v != "" }

// Known reports whether there is a value and it is known.
func (v Value) Known() bool { return v != "" && v != Unknown }

// Int returns the value if it is an integer.
func (v Value) Int() (int64, bool) {
	if v == "" {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Bool returns the value if it is a boolean.
func (v Value) Bool() (value, ok bool) { return v == "true", v == "true" || v == "false" }

// Text returns the value if it is a string.
func (v Value) Text() (string, bool) {
	if len(v) < 2 || v[0] != '"' {
		return "", false
	}
	if !strings.Contains(string(v), `\`) {
		return string(v[1 : len(v)-1]), true
	}
	var s string
	return s, json.Unmarshal([]byte(v), &s) == nil
}

// Is reports whether the value is the string s.
func (v Value) Is(s string) bool {
	text, ok := v.Text()
	return ok && text == s
}

// List returns the items if the value is a list.
func (v Value) List() ([]Value, bool) {
	var items []Value
	ok := strings.HasPrefix(string(v), "[") && json.Unmarshal([]byte(v), &items) == nil
	return items, ok
}

// Table returns the entries if the value is a table.
func (v Value) Table() (Table, bool) {
	var t Table
	ok := strings.HasPrefix(string(v), "{") && json.Unmarshal([]byte(v), &t) == nil
	return t, ok
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	if (data[0] == '-' || data[0] >= '0' && data[0] <= '9') && bytes.ContainsAny(data, ".eE") {
		f, err := strconv.ParseFloat(string(data), 64)
		*v = Float(f)
		return err
	}
	if data[0] != '{' && data[0] != '[' && !bytes.ContainsAny(data, "\\\u2028\u2029") {
		*v = Value(data)
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var decoded any
	if err := dec.Decode(&decoded); err != nil {
		return err
	}
	*v = encode(decoded)
	return nil
}

// Table holds arguments or a policy definition.
type Table map[string]Value

// Keys returns the keys in order.
func (t Table) Keys() []string { return slices.Sorted(maps.Keys(t)) }

// Equal reports whether both tables hold the same entries.
func (t Table) Equal(other Table) bool { return maps.Equal(t, other) }

// With returns a copy with the entries of other laid over it. An unset Value removes its key.
func (t Table) With(other Table) Table {
	out := make(Table, len(t)+len(other))
	maps.Copy(out, t)
	for key, v := range other {
		if v.IsSet() {
			out[key] = v
		} else {
			delete(out, key)
		}
	}
	return out
}

// Known reports whether every value is known.
func (t Table) Known() bool {
	for _, v := range t {
		if v == Unknown {
			return false
		}
	}
	return true
}

// Value returns the table as one Value, which is Unknown if any entry is.
func (t Table) Value() Value {
	switch {
	case len(t) == 0:
		return "{}"
	case !t.Known():
		return Unknown
	}
	return encode(map[string]Value(t))
}

// MarshalJSON writes an empty table as {}, since the broker refuses null.
func (t Table) MarshalJSON() ([]byte, error) { return []byte(t.Value()), nil }

// UnmarshalJSON also reads [], which is how the broker writes some empty tables.
func (t *Table) UnmarshalJSON(data []byte) error {
	if s := string(data); s == "[]" || s == "{}" {
		*t = nil
		return nil
	}
	return json.Unmarshal(data, (*map[string]Value)(t))
}
