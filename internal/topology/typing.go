package topology

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Typing gives a value that was written as text, as in a map of strings, the type that the broker wants for its key.
type Typing func(key, text string) Value

// AsText leaves every value a string.
func AsText(_, text string) Value { return String(text) }

// AsInteger returns text as an integer, or as a string if it is none.
func AsInteger(text string) Value {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
		return Int(n)
	}
	return String(text)
}

// AsQueueArgument is the Typing of queue arguments.
func AsQueueArgument(key, text string) Value {
	if b, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(text))); err == nil && key == ArgSingleActiveConsumer {
		return Bool(b)
	}
	return asSetting(strings.TrimPrefix(key, "x-"), text, IntegerArgument(key))
}

// asSetting also reads durations with units.
func asSetting(key, text string, integer bool) Value {
	if !integer {
		return String(text)
	}
	if ms, err := ParseDuration(text); err == nil && Setting(key).IsDuration() {
		return Int(ms)
	}
	return AsInteger(text)
}

// AsExchangeArgument is the Typing of exchange arguments.
func AsExchangeArgument(key, text string) Value {
	return asSetting(key, text, key == "x-recent-history-length")
}

// AsPolicyKey is the Typing of a policy's definition. A key that holds no name, such as a plugin's, gets an integer if it reads as one.
func AsPolicyKey(key, text string) Value {
	names := []string{"-exchange", "routing-key", "-upstream", "-upstream-set", "-pattern"}
	v := asSetting(key, text, !slices.ContainsFunc(names, func(suffix string) bool { return strings.HasSuffix(key, suffix) }))
	if key != "ha-params" || !v.Is(text) {
		return v
	}
	var nodes []Value
	for node := range strings.SplitSeq(text, ",") {
		nodes = append(nodes, String(node))
	}
	return List(nodes)
}

// AsMessageProperty is the Typing of the properties that a shovel sets on messages.
func AsMessageProperty(key, text string) Value {
	if key == "durable" && (text == "true" || text == "false") {
		return Value(text)
	}
	return asSetting(key, text, slices.Contains([]string{"delivery_mode", "priority", "timestamp", "ttl", "creation_time", "absolute_expiry_time", "group_sequence"}, key))
}

// Typed returns a table of strings with its values typed. Unknown values stay so.
func (t Typing) Typed(texts Table) Table {
	out := make(Table, len(texts))
	for key, v := range texts {
		if text, ok := v.Text(); ok {
			v = t(key, text)
		}
		out[key] = v
	}
	return out
}

// Spelling returns a value as a map of strings holds it: a string bare, and anything else as JSON.
func (v Value) Spelling() string {
	if text, ok := v.Text(); ok {
		return text
	}
	return string(v)
}

// ParseTable reads a JSON object of arguments. As in HCL, null leaves a key out and 5.0 is an integer.
func ParseTable(text string) (Table, error) {
	var t Table
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return nil, err
	}
	for key, v := range t {
		if f, err := strconv.ParseFloat(string(v), 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			t[key] = Int(int64(f))
		} else if v == "null" || v == "" {
			delete(t, key)
		}
	}
	return t, nil
}
