package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// argumentsModel holds arguments in either of two notations: a map of strings, or JSON.
type argumentsModel struct {
	Arguments     types.Map    `tfsdk:"arguments"`
	ArgumentsJSON types.String `tfsdk:"arguments_json"`
}

func withArguments(mapDescription string, attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["arguments"] = tfkit.OptionalMap(mapDescription + " Conflicts with `arguments_json`.")
	attributes["arguments_json"] = tfkit.OptionalText("", "The arguments as a JSON object, whose values keep their types.",
		tfkit.Rule(func(text string) topology.Problems {
			if _, err := topology.ParseTable(text); err != nil && text != "" {
				return topology.Problems{{Kind: topology.Refused, Summary: "Invalid arguments_json", Detail: "It is not a JSON object. Write it with jsonencode({ ... })."}}
			}
			return nil
		}))
	return attributes
}

// unknownTable stands for a table whose keys are not known yet.
func unknownTable() topology.Table { return topology.Table{"arguments": topology.Unknown} }

// typedMap returns a map of strings as the table that is sent to the broker.
func typedMap(m types.Map, typing topology.Typing) topology.Table {
	if m.IsUnknown() {
		return unknownTable()
	}
	texts, _ := tfkit.TableOf(m)
	return typing.Typed(texts)
}

// spelledMap returns a table from the broker as a map of strings, spelt as before where the meaning is the same.
func spelledMap(t topology.Table, prior types.Map, typing topology.Typing) types.Map {
	before, _ := tfkit.TableOf(prior)
	texts, same := make(map[string]string, len(t)), tfkit.Known(prior) && len(before) == len(t)
	for key, v := range t {
		text, had := before[key].Text()
		if !had || typing(key, text) != v && v.Spelling() != text {
			text, same = v.Spelling(), false
		}
		texts[key] = text
	}
	if same {
		return prior
	}
	return tfkit.TextMap(texts)
}

func (a argumentsModel) isJSON() bool {
	return a.ArgumentsJSON.IsUnknown() || a.ArgumentsJSON.ValueString() != ""
}

func (a argumentsModel) attribute() string {
	if a.isJSON() {
		return "arguments_json"
	}
	return "arguments"
}

func (a argumentsModel) table(typing topology.Typing) topology.Table {
	if !a.isJSON() {
		return typedMap(a.Arguments, typing)
	}
	t, err := topology.ParseTable(a.ArgumentsJSON.ValueString())
	if err != nil {
		return unknownTable()
	}
	return t
}

func (a argumentsModel) validate(at path.Path, diags *diag.Diagnostics) {
	if a.ArgumentsJSON.ValueString() != "" && len(a.Arguments.Elements()) > 0 {
		diags.AddAttributeError(at, "Both arguments and arguments_json are set", "Put all the arguments in one of them.")
	}
}

// refresh takes the broker's arguments, in the notation that was used unless it cannot hold them.
func (a *argumentsModel) refresh(t topology.Table, typing topology.Typing) {
	fits := !a.isJSON()
	for key, v := range t {
		_, isText := v.Text()
		fits = fits && (isText || len(a.Arguments.Elements()) > 0 && typing(key, v.Spelling()) == v)
	}
	switch {
	case fits:
		a.Arguments, a.ArgumentsJSON = spelledMap(t, a.Arguments, typing), types.StringValue("")
	case !a.isJSON() || !a.table(typing).Equal(t):
		a.Arguments, a.ArgumentsJSON = tfkit.TextMap(nil), types.StringValue(string(t.Value()))
	}
}

// sameAs reports whether the arguments mean what the prior ones did, apart from the keys in ignored.
// A map does not tell whether the broker holds 5 or "5", so JSON equals it only as strings.
func (a argumentsModel) sameAs(prior argumentsModel, typing topology.Typing, ignored topology.Table) bool {
	if a.isJSON() {
		typing = topology.AsText
	}
	want := a.table(typing)
	return want.Known() && want.With(ignored).Equal(prior.table(typing).With(ignored))
}
