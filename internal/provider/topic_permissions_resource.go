package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type topicPermissionsModel struct {
	grantModel
	Permissions []topicPatternsModel `tfsdk:"permissions"`
}

type topicPatternsModel struct {
	Exchange types.String `tfsdk:"exchange"`
	Write    types.String `tfsdk:"write"`
	Read     types.String `tfsdk:"read"`
}

func newTopicPermissionsResource() func() resource.Resource {
	return tfkit.NewObjectResource[topicPermissionsModel](grantType("topic_permissions",
		"All of a user's topic permissions in a vhost: the routing keys that the user may use on topic exchanges.",
		schema.SetNestedBlock{
			MarkdownDescription: "The patterns for one exchange. At least one is required.",
			Validators:          []validator.Set{setvalidator.IsRequired(), setvalidator.SizeAtLeast(1)},
			NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
				"exchange": schema.StringAttribute{Required: true, MarkdownDescription: "The topic exchange."},
				"write":    patternAttribute("the routing keys that the user may publish with"),
				"read":     patternAttribute("the routing keys that the user may bind with"),
			}},
		}))
}

func (m *topicPermissionsModel) Label() string { return m.label("topic permissions") }

func (m *topicPermissionsModel) permissions() (all []topology.TopicPermission) {
	vhost, user := m.names()
	for _, p := range m.Permissions {
		all = append(all, topology.TopicPermission{Vhost: vhost, User: user, Exchange: p.Exchange.ValueString(), Write: p.Write.ValueString(), Read: p.Read.ValueString()})
	}
	return all
}

func (m *topicPermissionsModel) Validate(diags *diag.Diagnostics) {
	seen := map[types.String]bool{}
	for _, p := range m.Permissions {
		if tfkit.Known(p.Exchange, p.Write, p.Read) && seen[p.Exchange] {
			diags.AddAttributeWarning(path.Root("permissions"), fmt.Sprintf("Exchange %s has two permissions blocks", p.Exchange),
				"The broker keeps one entry for each exchange, and would drop the other. Join their patterns with |.")
		}
		seen[p.Exchange] = tfkit.Known(p.Write, p.Read)
	}
}

func (m *topicPermissionsModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	vhost, user := m.names()
	all, err := from.TopicPermissions(ctx, vhost, user)
	m.Permissions = nil
	for _, p := range all {
		m.Permissions = append(m.Permissions, topicPatternsModel{types.StringValue(p.Exchange), types.StringValue(p.Write), types.StringValue(p.Read)})
	}
	return err
}

func (m *topicPermissionsModel) Create(ctx context.Context, c tfkit.Call) error {
	vhost, user := m.names()
	return c.Change.CreateTopicPermissions(ctx, vhost, user, m.permissions())
}

func (m *topicPermissionsModel) Update(ctx context.Context, c tfkit.Call, prior topicPermissionsModel) error {
	return c.Change.UpdateTopicPermissions(ctx, prior.permissions(), m.permissions())
}

func (m *topicPermissionsModel) Delete(ctx context.Context, c tfkit.Call) error {
	vhost, user := m.names()
	return c.Client.DeleteTopicPermissions(ctx, vhost, user, "")
}
