package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// grantModel is the start of the model of something that a user is granted in a vhost.
type grantModel struct {
	tfkit.Identified
	User  types.String `tfsdk:"user"`
	Vhost types.String `tfsdk:"vhost"`
}

func (m grantModel) ImportID() types.String { return tfkit.PlanID(m.Vhost, m.User) }

func (m grantModel) names() (vhost, user string) { return tfkit.VhostOf(m.Vhost), m.User.ValueString() }

func (m grantModel) label(kind string) string {
	return fmt.Sprintf("the %s of user %s in vhost %s", kind, m.User, m.Vhost)
}

func grantType(name, description string, block schema.Block) tfkit.ObjectType {
	return tfkit.ObjectType{Name: name, Naming: tfkit.KeyAttribute("user"), Schema: schema.Schema{
		MarkdownDescription: description,
		Blocks:              map[string]schema.Block{"permissions": block},
		Attributes: map[string]schema.Attribute{
			"id":    tfkit.IDAttribute("user@vhost"),
			"user":  tfkit.NameAttribute("The user. Changing it replaces the resource.", tfkit.Reference("user")),
			"vhost": tfkit.VhostAttribute(),
		},
	}}
}

func patternAttribute(what string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, Validators: tfkit.Checked(topology.CheckPermission), MarkdownDescription: "A regular expression for " + what + "."}
}

type permissionsModel struct {
	grantModel
	Permissions []patternsModel `tfsdk:"permissions"`
}

type patternsModel struct {
	Configure types.String `tfsdk:"configure"`
	Write     types.String `tfsdk:"write"`
	Read      types.String `tfsdk:"read"`
}

func newPermissionsResource() func() resource.Resource {
	return tfkit.NewObjectResource[permissionsModel](grantType("permissions",
		"A user's permissions in a vhost. The full permissions that the broker gives a vhost's creator can be named here. Those of the user that the provider logs in as are never revoked.",
		tfkit.OneBlock("The patterns. `\"\"` matches nothing.", map[string]schema.Attribute{
			"configure": patternAttribute("the queues and exchanges that the user may declare and delete"),
			"write":     patternAttribute("those that the user may write to"),
			"read":      patternAttribute("those that the user may read from"),
		})))
}

func (m *permissionsModel) Label() string { return m.label("permissions") }

func (m *permissionsModel) permissions() topology.Permissions {
	vhost, user := m.names()
	p := tfkit.Only(m.Permissions)
	return topology.Permissions{Vhost: vhost, User: user, Configure: p.Configure.ValueString(), Write: p.Write.ValueString(), Read: p.Read.ValueString()}
}

func (m *permissionsModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	vhost, user := m.names()
	p, err := from.Permissions(ctx, vhost, user)
	m.Permissions = []patternsModel{{types.StringValue(p.Configure), types.StringValue(p.Write), types.StringValue(p.Read)}}
	return err
}

func (m *permissionsModel) Create(ctx context.Context, c tfkit.Call) error {
	return c.Change.CreatePermissions(ctx, m.permissions())
}

func (m *permissionsModel) Update(ctx context.Context, c tfkit.Call, _ permissionsModel) error {
	return c.Client.PutPermissions(ctx, m.permissions())
}

func (m *permissionsModel) Delete(ctx context.Context, c tfkit.Call) error {
	vhost, user := m.names()
	return leftOnBroker(c.Change.DeletePermissions(ctx, vhost, user), m.Label(), c.Diags)
}
