package tfkit

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

func TestUpgradeFillsDefaultsAndDropsWhatIsGone(t *testing.T) {
	s := schema.Schema{
		Attributes: map[string]schema.Attribute{"force_destroy": Flag(false, ""), "pending": schema.StringAttribute{Computed: true}},
		Blocks: map[string]schema.Block{"info": OneBlock("", map[string]schema.Attribute{
			"destination_properties": OptionalMap(""), "ack_mode": OptionalText("on-confirm", ""), "reconnect_delay": OptionalCount(1, ""),
		})},
	}
	got, err := upgradeState(t.Context(), s, []byte(`{"gone": 1, "info": [{"destination_properties": "", "ack_mode": null, "reconnect_delay": 0}]}`))
	if err != nil {
		t.Fatal(err)
	}
	want, err := tfprotov6.RawState{
		JSON: []byte(`{"force_destroy": false, "info": [{"destination_properties": {}, "ack_mode": "on-confirm", "reconnect_delay": 0}]}`),
	}.Unmarshal(s.Type().TerraformType(t.Context()))
	if err != nil || !got.Equal(want) {
		t.Errorf("got %v, want %v, %v", got, want, err)
	}
}
