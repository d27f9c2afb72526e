package provider

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// The bindings attribute is dynamic because a typed list would turn the number in a headers
// binding into a string, which then matches nothing.

const bindingShape = `Write bindings = [{ exchange = "orders", routing_key = "order.*" }], with an optional arguments = { ... } in each.`

// parseBindings returns the distinct bindings that are fully known, and whether that is all of them.
func parseBindings(value types.Dynamic, queue tfkit.Key, diags *diag.Diagnostics) (bindings []topology.Binding, known bool) {
	at := path.Root("bindings")
	items, ok := tfkit.Items(value)
	if !ok {
		if tfkit.Known(tfkit.Underlying(value)) {
			diags.AddAttributeError(at, "Invalid bindings", "It is not a list. "+bindingShape)
		}
		return nil, tfkit.Underlying(value).IsNull()
	}
	known = true
	for i, item := range items {
		b, itemKnown, problems := parseBinding(item)
		for j := range problems {
			problems[j].Detail = fmt.Sprintf("In bindings[%d]: %s", i, problems[j].Detail)
		}
		tfkit.Report(diags, problems, topology.Ignored, tfkit.At(at))
		b.Vhost, b.Destination = queue.Vhost, queue.Name
		if itemKnown && !b.In(bindings) {
			bindings = append(bindings, b)
		}
		known = known && itemKnown
	}
	return bindings, known
}

func parseBinding(item attr.Value) (b topology.Binding, known bool, problems topology.Problems) {
	invalid := func(cause string) (topology.Binding, bool, topology.Problems) {
		return b, false, topology.Problems{{Kind: topology.Refused, Summary: "Invalid binding", Detail: cause + " " + bindingShape}}
	}
	if tfkit.Underlying(item).IsUnknown() {
		return b, false, nil
	}
	entries, ok := tfkit.Entries(item)
	if !ok {
		return invalid("It is not an object.")
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if key != "exchange" && key != "routing_key" && key != "arguments" {
			return invalid(fmt.Sprintf("%q is not an attribute of a binding.", key))
		}
	}
	exchange, key, arguments := tfkit.ValueOf(entries["exchange"]), tfkit.ValueOf(entries["routing_key"]), tfkit.ValueOf(entries["arguments"])
	if !exchange.IsSet() {
		return invalid("It has no exchange.")
	}
	var exchangeOK, keyOK, argumentsOK bool
	b.Source, exchangeOK = scalarText(exchange)
	b.RoutingKey, keyOK = scalarText(key)
	b.Arguments, argumentsOK = arguments.Table()
	if !exchangeOK || !keyOK || arguments.Known() && !argumentsOK {
		return invalid("exchange and routing_key are strings, and arguments is an object.")
	}
	if exchange == topology.Unknown {
		return b, false, topology.CheckRoutingKey(b.RoutingKey)
	}
	return b, key != topology.Unknown && arguments != topology.Unknown, topology.CheckBinding(b)
}

// scalarText converts as Terraform does for a string attribute, so that routing_key = 404 is "404".
func scalarText(v topology.Value) (string, bool) {
	if text, ok := v.Text(); ok || !v.Known() {
		return text, true
	}
	return string(v), v[0] != '{' && v[0] != '['
}

// knownBindings is parseBindings for a value that has passed validation.
func knownBindings(value types.Dynamic, queue tfkit.Key) ([]topology.Binding, bool) {
	return parseBindings(value, queue, new(diag.Diagnostics))
}

func bindingsValue(bindings []topology.Binding) types.Dynamic {
	items := make([]topology.Value, len(bindings))
	for i, b := range bindings {
		item := topology.Table{"exchange": topology.String(b.Source), "routing_key": topology.String(b.RoutingKey)}
		if len(b.Arguments) > 0 {
			item["arguments"] = b.Arguments.Value()
		}
		items[i] = item.Value()
	}
	return tfkit.Dynamic(topology.List(items))
}

// planBindings plans nothing for the same bindings in another order or spelling, and takes null as none.
func planBindings(config, prior types.Dynamic, queue tfkit.Key) types.Dynamic {
	want, known := knownBindings(config, queue)
	had, _ := knownBindings(prior, queue)
	switch {
	case known && tfkit.Known(tfkit.Underlying(prior)) && len(want) == len(had) && len(topology.Without(want, had)) == 0:
		return prior
	case tfkit.Underlying(config).IsNull():
		return bindingsValue(nil)
	}
	return config
}
