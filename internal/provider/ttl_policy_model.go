package provider

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type ttlPolicyModel struct {
	settingsModel
	ID           types.String `tfsdk:"id"`
	Name         types.String `tfsdk:"name"`
	Vhost        types.String `tfsdk:"vhost"`
	Queues       types.List   `tfsdk:"queues"`
	Pattern      types.String `tfsdk:"pattern"`
	ApplyTo      types.String `tfsdk:"apply_to"`
	Priority     types.Int64  `tfsdk:"priority"`
	AllowOverlap types.Bool   `tfsdk:"allow_overlap"`
	ForceDestroy types.Bool   `tfsdk:"force_destroy"`
}

func (m ttlPolicyModel) key() tfkit.Key {
	return tfkit.Key{Vhost: tfkit.VhostOf(m.Vhost), Name: m.Name.ValueString()}
}

// names returns the queue names that are known, and whether that is all of them.
func (m ttlPolicyModel) names() (names []string, known bool) {
	items := m.Queues.Elements()
	for _, item := range items {
		if name, ok := tfkit.ValueOf(item).Text(); ok {
			names = append(names, name)
		}
	}
	return names, !m.Queues.IsUnknown() && len(names) == len(items)
}

// policy returns the policy. Unknown settings are topology.Unknown, and whatever else is unknown is empty.
func (m ttlPolicyModel) policy() topology.Policy {
	p := topology.Policy{
		Vhost: m.key().Vhost, Name: m.key().Name, Pattern: m.Pattern.ValueString(), ApplyTo: m.ApplyTo.ValueString(),
		Priority: m.Priority.ValueInt64(), Definition: m.settings().Definition(),
	}
	if names, _ := m.names(); len(names) > 0 {
		p.Pattern = topology.PatternFor(names)
	}
	return p
}

// reachKnown reports whether it is known which queues the policy will serve.
func (m ttlPolicyModel) reachKnown() bool {
	_, known := m.names()
	return known && !m.Pattern.IsUnknown() && tfkit.Known(m.Vhost, m.Name, m.ApplyTo, m.Priority)
}

// guard takes an unknown flag as set, since apply checks again.
func (m ttlPolicyModel) guard() change.PolicyGuard {
	return change.PolicyGuard{
		RefuseFrom:   topology.Ignored,
		AllowOverlap: m.AllowOverlap.ValueBool() || m.AllowOverlap.IsUnknown(),
		Force:        m.ForceDestroy.ValueBool() || m.ForceDestroy.IsUnknown(),
	}
}

// refresh takes what the broker has. A list of names comes back as queues, unless it was written as pattern.
func (m *ttlPolicyModel) refresh(p topology.Policy) {
	m.settingsModel.refresh(p.Settings())
	m.ApplyTo, m.Priority = types.StringValue(p.ApplyTo), types.Int64Value(p.Priority)
	if names, exact := topology.NamesOf(p.Pattern); exact && m.Pattern.IsNull() {
		if m.policy().Pattern != p.Pattern {
			m.Queues = tfkit.TextList(names)
		}
	} else {
		m.Queues, m.Pattern = types.ListNull(types.StringType), types.StringValue(p.Pattern)
	}
	m.ID = types.StringValue(m.key().ID())
	m.AllowOverlap, m.ForceDestroy = tfkit.OrFalse(m.AllowOverlap), tfkit.OrFalse(m.ForceDestroy)
}

// plan fills in what is computed, and keeps from the prior state whatever means the same.
func (m *ttlPolicyModel) plan(prior ttlPolicyModel) {
	m.keepSpelling(prior.settingsModel)
	m.ID = tfkit.PlanID(m.Vhost, m.Name)
	if _, known := m.names(); known && tfkit.Known(m.Queues, prior.Queues) && m.policy().Pattern == prior.policy().Pattern {
		m.Queues = prior.Queues
	}
}

// notTTLPolicy says why rabbitmq_ttl_policy cannot stand for the policy, if it cannot.
func notTTLPolicy(p topology.Policy) error {
	cause := ""
	switch others := p.OtherKeys(); {
	case len(others) > 0:
		cause = "It also sets " + strings.Join(others, ", ") + ", which the next change would remove."
	case p.ApplyTo == topology.ApplyToExchanges:
		cause = "It applies to exchanges."
	default:
		return nil
	}
	return &change.Refusal{Summary: fmt.Sprintf("Policy %q is not only a TTL policy", p.Name), Detail: cause + " Manage it as a rabbitmq_policy."}
}

// path returns the attribute behind a policy key or a topology field.
func (m ttlPolicyModel) path(field string) path.Path {
	if p, ok := settingPath(field); ok {
		return p
	}
	switch {
	case field == topology.FieldPattern && m.Pattern.IsNull():
		return path.Root("queues")
	case field == topology.FieldPattern, field == topology.FieldApplyTo, field == topology.FieldPriority:
		return path.Root(strings.ReplaceAll(field, "-", "_"))
	}
	return path.Root("name")
}

// validate applies every rule that needs no broker.
func (m ttlPolicyModel) validate(diags *diag.Diagnostics) {
	switch {
	case m.Queues.IsNull() && m.Pattern.IsNull():
		diags.AddAttributeError(path.Root("queues"), "The policy matches no queue", "Set queues to a list of exact names, or pattern to a regular expression.")
	case tfkit.Known(m.Queues, m.Pattern):
		diags.AddAttributeError(path.Root("pattern"), "Both queues and pattern are set", "A policy has one pattern, which queues is a way to write. Remove one of them.")
	case tfkit.Known(m.Queues) && len(m.Queues.Elements()) == 0:
		diags.AddAttributeError(path.Root("queues"), "The policy matches no queue", "queues is empty. Name at least one, or leave the policy out with count.")
	case m.Pattern.Equal(types.StringValue("")):
		diags.AddAttributeWarning(path.Root("pattern"), "An empty pattern matches every queue", `If that is meant, write ".*".`)
	}
	names, _ := m.names()
	p := m.policy()
	if p.OnlyType() == "" {
		p.ApplyTo = "" // The attribute has a narrower check of its own.
	}
	tfkit.Report(diags, append(topology.CheckPolicyQueues(names), topology.CheckPolicy(p, topology.Version{})...), topology.Ignored, m.path)
}
