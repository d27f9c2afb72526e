package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// parameterKind maps the block of a shovel or a federation upstream to a runtime parameter's value.
type parameterKind struct {
	component, block string
	// fields is by attribute.
	fields map[string]parameterField
}

// parameterField is one key of the value. A zero value leaves the key out, unless sendZero is set.
type parameterField struct {
	key      string
	schema   schema.Attribute
	sendZero bool
	// typing is for a string, or the strings in a map, that the broker wants as another type.
	typing topology.Typing
}

func uriField(key, description string) parameterField {
	return parameterField{key: key, schema: schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: description}}
}

func ackModeField() parameterField {
	return parameterField{key: "ack-mode", schema: tfkit.OptionalText("on-confirm",
		"When a message is acknowledged at the source: `on-confirm` (the default, which loses none), `on-publish` or `no-ack`.",
		tfkit.OneOf("ack_mode", "on-confirm", "on-publish", "no-ack")...)}
}

func isZero(v topology.Value) bool {
	return slices.Contains([]topology.Value{"", `""`, "0", "false", "{}"}, v)
}

func (k parameterKind) blocks(description string) map[string]schema.Block {
	attributes := map[string]schema.Attribute{}
	for name, f := range k.fields {
		attributes[name] = f.schema
	}
	return map[string]schema.Block{k.block: tfkit.OneBlock(description, attributes)}
}

func (f parameterField) value(v attr.Value) topology.Value {
	if m, ok := v.(types.Map); ok {
		return typedMap(m, f.typing).Value()
	}
	if text, ok := tfkit.ValueOf(v).Text(); ok && f.typing != nil {
		return f.typing(f.key, text)
	}
	return tfkit.ValueOf(v)
}

func (k parameterKind) parameter(key tfkit.Key, block []types.Object) topology.Parameter {
	value := topology.Table{}
	for name, v := range tfkit.Only(block).Attributes() {
		if f := k.fields[name]; !isZero(f.value(v)) || f.sendZero && !v.IsNull() {
			value[f.key] = f.value(v)
		}
	}
	return topology.Parameter{Component: k.component, Vhost: key.Vhost, Name: key.Name, Value: value}
}

// attribute returns what the broker has as an attribute. prior is nil after an import.
func (f parameterField) attribute(ctx context.Context, v topology.Value, prior attr.Value) attr.Value {
	if uris, ok := v.List(); ok && len(uris) > 0 {
		v = uris[0]
	}
	switch {
	case prior != nil && !prior.IsNull() && (f.value(prior) == v || isZero(v) && isZero(f.value(prior))):
		return prior
	case !v.IsSet() && !f.schema.IsRequired():
		return tfkit.DefaultOf(ctx, f.schema)
	}
	switch f.schema.(type) {
	case schema.BoolAttribute:
		return types.BoolValue(v == topology.Bool(true))
	case schema.Int64Attribute:
		return tfkit.Integer(v)
	case schema.MapAttribute:
		table, _ := v.Table()
		before, _ := prior.(types.Map)
		return spelledMap(table, before, f.typing)
	}
	return types.StringValue(v.Spelling())
}

func (k parameterKind) read(ctx context.Context, from broker.Catalog, key tfkit.Key, block *[]types.Object) error {
	p, err := from.Parameter(ctx, k.component, key.Vhost, key.Name)
	if err != nil {
		return err
	}
	prior, kinds, values := tfkit.Only(*block).Attributes(), map[string]attr.Type{}, map[string]attr.Value{}
	for name, f := range k.fields {
		kinds[name], values[name] = f.schema.GetType(), f.attribute(ctx, p.Value[f.key], prior[name])
	}
	*block = []types.Object{types.ObjectValueMust(kinds, values)}
	return nil
}

// validate checks the URIs without quoting them, and that no two attributes of a pair are both set.
// It points at no attribute, since Terraform would print the line, which may hold a URI.
func (k parameterKind) validate(block []types.Object, diags *diag.Diagnostics, exclusive ...[2]string) {
	values := tfkit.Only(block).Attributes()
	for name, f := range k.fields {
		uri, known := tfkit.ValueOf(values[name]).Text()
		if scheme, _, _ := strings.Cut(strings.ToLower(uri), "://"); known && f.schema.IsSensitive() && (scheme != "amqp" && scheme != "amqps" || uri != strings.TrimSpace(uri)) {
			diags.AddError("Invalid "+name, "It must start with amqp:// or amqps://, and have no space or line break around it.")
		}
	}
	set := func(name string) bool { return tfkit.Known(values[name]) && !isZero(tfkit.ValueOf(values[name])) }
	for _, pair := range exclusive {
		if set(pair[0]) && set(pair[1]) {
			diags.AddError(fmt.Sprintf("Both %s and %s are set", pair[0], pair[1]), "Remove one of them.")
		}
	}
}
