package provider

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type ladderModel struct {
	ID             types.String   `tfsdk:"id"`
	Vhost          types.String   `tfsdk:"vhost"`
	Name           types.String   `tfsdk:"name"`
	Delays         types.List     `tfsdk:"delays"`
	QueueType      types.String   `tfsdk:"queue_type"`
	ForceDestroy   types.Bool     `tfsdk:"force_destroy"`
	AllowRebuild   types.Bool     `tfsdk:"allow_rebuild"`
	Target         types.Object   `tfsdk:"target"`
	ParkingQueue   types.String   `tfsdk:"parking_queue"`
	ReturnExchange types.String   `tfsdk:"return_exchange"`
	Pending        types.String   `tfsdk:"pending"`
	Timeouts       timeouts.Value `tfsdk:"timeouts"`
}

func (m ladderModel) key() tfkit.Key {
	return tfkit.Key{Vhost: tfkit.VhostOf(m.Vhost), Name: m.Name.ValueString()}
}

func (m ladderModel) name() topology.LadderName { return topology.LadderName(m.Name.ValueString()) }

// delays returns milliseconds, and whether they are all known.
func (m ladderModel) delays() (delays []int64, known bool) {
	for _, item := range m.Delays.Elements() {
		ms, ok := tfkit.Milliseconds(item.(types.String)).Int()
		if !ok {
			return nil, false
		}
		delays = append(delays, ms)
	}
	return delays, tfkit.Known(m.Delays)
}

// ladder returns the declaration. An unknown type is "", and unknown delays are none.
func (m ladderModel) ladder(v topology.Version) topology.Ladder {
	delays, _ := m.delays()
	return topology.Ladder{Vhost: m.key().Vhost, Name: m.name(), Delays: delays, Type: topology.QueueType(m.QueueType.ValueString()), Version: v}
}

func (m *ladderModel) setDelays(delays []int64) {
	items := make([]attr.Value, len(delays))
	for i, ms := range delays {
		items[i] = types.StringValue(topology.FormatDuration(ms))
	}
	m.Delays = types.ListValueMust(types.StringType, items)
}

// plan fills in what is computed, and keeps the prior spelling of the same delays.
func (m *ladderModel) plan(config, prior ladderModel) {
	had, _ := prior.delays()
	if want, known := m.delays(); known && len(had) > 0 && slices.Equal(want, had) {
		m.Delays = prior.Delays
	}
	m.QueueType = planQueueType(config.QueueType, prior.QueueType)
	m.compute()
}

// compute fills in what follows from the name, so that it is known at plan.
func (m *ladderModel) compute() {
	m.ID, m.Pending = tfkit.PlanID(m.Vhost, m.Name), types.StringNull()
	m.Target, m.ParkingQueue, m.ReturnExchange = target(topology.Unknown, ""), types.StringUnknown(), types.StringUnknown()
	if name := m.name(); tfkit.Known(m.Name) {
		m.Target = target(topology.String(name.Entry()), "")
		m.ParkingQueue, m.ReturnExchange = types.StringValue(name.Parking()), types.StringValue(name.Return())
	}
}

// validate applies the rules that the attributes' own validators do not.
func (m ladderModel) validate(diags *diag.Diagnostics) {
	if !tfkit.Known(m.Delays) {
		return
	}
	at := path.Root("delays")
	tfkit.Report(diags, topology.CheckDelayCount(len(m.Delays.Elements())), topology.Ignored, tfkit.At(at))
	for i, item := range m.Delays.Elements() {
		tfkit.Report(diags, topology.CheckDelay(tfkit.Milliseconds(item.(types.String))), topology.Ignored, tfkit.At(at.AtListIndex(i)))
	}
}
