package tfkit_test

import (
	"flag"
	"reflect"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"pgregory.net/rapid"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type blockModel struct {
	Text types.String `tfsdk:"text"`
	Map  types.Map    `tfsdk:"map"`
}

type wholeModel struct {
	tfkit.Identified
	Any    types.Dynamic `tfsdk:"any"`
	Blocks []blockModel  `tfsdk:"block"`
}

func TestModelsConvertAsTheFrameworkDoes(t *testing.T) {
	s := schema.Schema{
		Attributes: map[string]schema.Attribute{"id": tfkit.IDAttribute(""), "any": schema.DynamicAttribute{Optional: true}},
		Blocks:     map[string]schema.Block{"block": tfkit.OneBlock("", map[string]schema.Attribute{"text": tfkit.OptionalText("", ""), "map": tfkit.OptionalMap("")})},
	}
	text := rapid.OneOf(rapid.Just(types.StringNull()), rapid.Just(types.StringUnknown()), rapid.Map(rapid.String(), types.StringValue))
	entries := rapid.OneOf(rapid.Just(types.MapNull(types.StringType)), rapid.Map(rapid.MapOf(rapid.String(), rapid.String()), tfkit.TextMap))
	block := rapid.Custom(func(t *rapid.T) blockModel { return blockModel{text.Draw(t, "text"), entries.Draw(t, "map")} })
	dynamic := rapid.SampledFrom([]types.Dynamic{types.DynamicNull(), types.DynamicUnknown(), tfkit.Dynamic(topology.Value(`[{"a":"b"},true]`))})
	rapid.Check(t, func(t *rapid.T) {
		m := wholeModel{ID: text.Draw(t, "id"), Any: dynamic.Draw(t, "any"), Blocks: append([]blockModel{}, rapid.SliceOfN(block, 0, 3).Draw(t, "blocks")...)}
		ours, theirs := tfsdk.Plan{Schema: s}, tfsdk.Plan{Schema: s}
		var diags diag.Diagnostics
		var want wholeModel
		if !tfkit.Set(t.Context(), &ours, m, &diags) || !tfkit.OK(&diags, theirs.Set(t.Context(), m), theirs.Get(t.Context(), &want)) || !ours.Raw.Equal(theirs.Raw) {
			t.Fatalf("wrote %v, want %v (%v)", ours.Raw, theirs.Raw, diags)
		}
		if got := tfkit.Get[wholeModel](t.Context(), ours, &diags); !reflect.DeepEqual(got, want) {
			t.Fatalf("read %v, want %v", got, want)
		}
	})
}

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
