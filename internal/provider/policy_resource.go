package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// policyRank tells rabbitmq_policy from rabbitmq_operator_policy.
type policyRank interface{ operator() bool }

type (
	ordinaryRank struct{}
	operatorRank struct{}
)

func (ordinaryRank) operator() bool { return false }
func (operatorRank) operator() bool { return true }

type plainPolicyModel[R policyRank] struct {
	namedModel
	Policy       []policyBlockModel `tfsdk:"policy"`
	ForceDestroy types.Bool         `tfsdk:"force_destroy"`
}

type policyBlockModel struct {
	Pattern    types.String `tfsdk:"pattern"`
	Priority   types.Int64  `tfsdk:"priority"`
	ApplyTo    types.String `tfsdk:"apply_to"`
	Definition types.Map    `tfsdk:"definition"`
}

func newPolicyResource() func() resource.Resource {
	return tfkit.NewObjectResource[plainPolicyModel[ordinaryRank]](policyType("policy", "A policy with a free-form definition."))
}

func newOperatorPolicyResource() func() resource.Resource {
	return tfkit.NewObjectResource[plainPolicyModel[operatorRank]](policyType("operator_policy", "An operator policy, which caps what policies and queue arguments ask for."))
}

func policyType(name, description string) tfkit.ObjectType {
	return tfkit.ObjectType{Name: name, Naming: byName, Schema: schema.Schema{
		MarkdownDescription: description + " A change or a removal that would drop queued messages is refused.",
		Attributes: withName("policy", tfkit.Reference("policy"), map[string]schema.Attribute{
			"force_destroy": tfkit.Flag(false, "Change or destroy the policy even if that drops queued messages. For a destroy, it must be applied first. Defaults to `false`."),
		}),
		Blocks: map[string]schema.Block{"policy": tfkit.OneBlock("What it matches and sets.", map[string]schema.Attribute{
			"pattern":  schema.StringAttribute{Required: true, MarkdownDescription: "A regular expression for the names that it matches."},
			"priority": schema.Int64Attribute{Required: true, MarkdownDescription: "Of the policies that match an object, only the one with the highest priority applies."},
			"apply_to": schema.StringAttribute{Required: true, MarkdownDescription: "`queues`, `classic_queues`, `quorum_queues` or `streams`; for an ordinary policy also `exchanges` or `all`."},
			"definition": schema.MapAttribute{
				Required: true, ElementType: types.StringType, MarkdownDescription: "The keys and values. Each value is sent with the type that the broker wants for its key.",
			},
		})},
	}}
}

func (m *plainPolicyModel[R]) Label() string { return m.label(m.policy().Kind()) }

func (m *plainPolicyModel[R]) policy() topology.Policy {
	var rank R
	p := tfkit.Only(m.Policy)
	return topology.Policy{
		Vhost: m.key().Vhost, Name: m.key().Name, Operator: rank.operator(), Pattern: p.Pattern.ValueString(),
		ApplyTo: p.ApplyTo.ValueString(), Priority: p.Priority.ValueInt64(), Definition: typedMap(p.Definition, topology.AsPolicyKey),
	}
}

func (m *plainPolicyModel[R]) guard() change.PolicyGuard {
	return change.PolicyGuard{RefuseFrom: topology.Harmful, Force: m.ForceDestroy.ValueBool()}
}

func policyBlockPath(field string) path.Path {
	if !slices.Contains([]string{topology.FieldPattern, topology.FieldPriority, topology.FieldApplyTo}, field) {
		field = topology.FieldDefinition
	}
	return tfkit.InBlock("policy", strings.ReplaceAll(field, "-", "_"))
}

func (m *plainPolicyModel[R]) Validate(diags *diag.Diagnostics) {
	reportLeniently(diags, topology.CheckPolicy(m.policy(), topology.Version{}), policyBlockPath)
}

func (m *plainPolicyModel[R]) Plan(ctx context.Context, c tfkit.Call, prior *plainPolicyModel[R]) {
	block, p := &m.Policy[0], m.policy()
	if prior != nil && p.Definition.Known() && p.Definition.Equal(prior.policy().Definition) {
		block.Definition = tfkit.Only(prior.Policy).Definition
	}
	if tfkit.Known(m.Vhost, m.Name, block.Pattern, block.Priority, block.ApplyTo, block.Definition) {
		planPolicy(ctx, c.Session, p, m.guard(), policyBlockPath, c.Diags)
	}
}

func (m *plainPolicyModel[R]) PlanRemoval(ctx context.Context, c tfkit.Call) {
	planPolicyRemoval(ctx, c.Session, m.policy(), m.guard(), c.Diags)
}

func (m *plainPolicyModel[R]) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	policies, err := from.Policies(ctx, m.key().Vhost)
	i := slices.IndexFunc(policies, m.policy().Is)
	if err != nil || i < 0 {
		return cmp.Or(err, broker.ErrNotFound)
	}
	p := policies[i]
	// A map of strings holds a list of nodes with commas between them.
	if nodes, ok := p.Definition["ha-params"].List(); ok {
		names := make([]string, len(nodes))
		for i, node := range nodes {
			names[i] = node.Spelling()
		}
		p.Definition = p.Definition.With(topology.Table{"ha-params": topology.String(strings.Join(names, ","))})
	}
	m.ForceDestroy, m.Policy = tfkit.OrFalse(m.ForceDestroy), []policyBlockModel{{
		Pattern: types.StringValue(p.Pattern), Priority: types.Int64Value(p.Priority), ApplyTo: types.StringValue(p.ApplyTo),
		Definition: spelledMap(p.Definition, tfkit.Only(m.Policy).Definition, topology.AsPolicyKey),
	}}
	return nil
}

func (m *plainPolicyModel[R]) Create(ctx context.Context, c tfkit.Call) error {
	return c.Change.CreatePolicy(ctx, m.policy(), m.guard())
}

func (m *plainPolicyModel[R]) Update(ctx context.Context, c tfkit.Call, _ plainPolicyModel[R]) error {
	return c.Change.UpdatePolicy(ctx, m.policy(), m.guard())
}

func (m *plainPolicyModel[R]) Delete(ctx context.Context, c tfkit.Call) error {
	return c.Change.DeletePolicy(ctx, m.policy(), m.guard())
}
