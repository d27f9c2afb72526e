package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// userFactsModel is what the broker tells of a user.
type userFactsModel struct {
	globalModel
	Tags           types.List   `tfsdk:"tags"`
	MaxConnections types.String `tfsdk:"max_connections"`
	MaxChannels    types.String `tfsdk:"max_channels"`
}

type userModel struct {
	userFactsModel
	Password          types.String `tfsdk:"password"`
	PasswordWO        types.String `tfsdk:"password_wo"`
	PasswordWOVersion types.Int64  `tfsdk:"password_wo_version"`
}

func newUserResource() func() resource.Resource {
	const unmanaged = " Negative is no limit. While it is unset, a limit made elsewhere is left alone."
	return tfkit.NewObjectResource[userModel](tfkit.ObjectType{Name: "user", Naming: tfkit.GlobalName("user"), Schema: schema.Schema{
		MarkdownDescription: "A user of the broker's internal database. The broker's own `guest` can be named here. The user that the provider logs in as is never deleted.",
		Attributes: map[string]schema.Attribute{
			"id":   tfkit.IDAttribute("name"),
			"name": tfkit.NameAttribute("The user's name. Changing it replaces the user.", tfkit.Reference("user")),
			"password": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "The password, which is stored in the state. `\"\"` allows no password login. Set either this or `password_wo`.",
			},
			"password_wo": schema.StringAttribute{
				Optional: true, Sensitive: true, WriteOnly: true,
				MarkdownDescription: "The password, which is stored in neither plan nor state. It is sent at creation and when `password_wo_version` changes. Needs Terraform or OpenTofu 1.11.",
			},
			"password_wo_version": schema.Int64Attribute{Optional: true, MarkdownDescription: "Change it to send `password_wo` again."},
			"tags": schema.ListAttribute{
				ElementType: types.StringType, Optional: true, Computed: true, Default: listdefault.StaticValue(tfkit.TextList(nil)),
				Validators:          []validator.List{listvalidator.ValueStringsAre(tfkit.Rule(topology.CheckUserTag))},
				MarkdownDescription: "Tags such as `management`, `policymaker`, `monitoring` and `administrator`.",
			},
			"max_connections": limitAttribute("The most connections." + unmanaged),
			"max_channels":    limitAttribute("The most channels, over all connections." + unmanaged),
		},
	}})
}

func (m *userModel) Label() string { return "user " + m.Name.String() }

func (m *userFactsModel) user() topology.User {
	u := topology.User{Name: m.Name.ValueString(), Limits: topology.Table{}.With(topology.Table{
		topology.MaxConnections: limitValue(m.MaxConnections), topology.MaxChannels: limitValue(m.MaxChannels),
	})}
	for _, item := range m.Tags.Elements() {
		// The broker, too, takes commas and spaces as separators.
		text, _ := tfkit.ValueOf(item).Text()
		u.Tags = append(u.Tags, strings.Fields(strings.ReplaceAll(text, ",", " "))...)
	}
	return u
}

// refresh takes what the broker has. Unless all is set, a limit that is unset stays so.
func (m *userFactsModel) refresh(u topology.User, all bool) {
	if m.Tags.IsNull() || !slices.Equal(slices.Sorted(slices.Values(m.user().Tags)), slices.Sorted(slices.Values(u.Tags))) {
		m.Tags = tfkit.TextList(u.Tags)
	}
	for key, limit := range map[string]*types.String{topology.MaxConnections: &m.MaxConnections, topology.MaxChannels: &m.MaxChannels} {
		if all || limit.ValueString() != "" {
			*limit = limitText(u.Limits[key], *limit)
		}
	}
}

// Validate points at no attribute, since Terraform would print its line, which may hold the password.
func (m *userModel) Validate(diags *diag.Diagnostics) {
	switch {
	case tfkit.Known(m.Password, m.PasswordWO):
		diags.AddError("Both password and password_wo are set", "Remove one of them.")
	case tfkit.Known(m.Password, m.PasswordWOVersion):
		diags.AddError("password_wo_version is set without password_wo", "A change of password is applied without it. Remove it, or use password_wo.")
	}
}

// password returns the configured password, which is null if there is none.
func (m *userModel) password(ctx context.Context, c tfkit.Call) types.String {
	password := m.Password
	if password.IsNull() {
		c.Diags.Append(c.Config.GetAttribute(ctx, path.Root("password_wo"), &password)...)
	}
	return password
}

func (m *userModel) Plan(ctx context.Context, c tfkit.Call, prior *userModel) {
	// A user who was imported may keep a password that the configuration does not know.
	if m.password(ctx, c).IsNull() && (prior == nil || !prior.Password.IsNull()) {
		c.Diags.AddError(fmt.Sprintf("User %s has no password", m.Name), `Set password or password_wo. For a user who logs in by certificate only, set password = "".`)
	}
}

func (m *userModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	u, err := from.User(ctx, m.Name.ValueString())
	if err == nil {
		m.refresh(u, m.ID.IsNull())
	}
	return err
}

func (m *userModel) Create(ctx context.Context, c tfkit.Call) error {
	return c.Change.CreateUser(ctx, m.user(), m.password(ctx, c).ValueString())
}

func (m *userModel) Update(ctx context.Context, c tfkit.Call, prior userModel) error {
	had, err := c.Client.User(ctx, m.Name.ValueString())
	if err != nil {
		return err
	}
	want, password := m.user(), m.password(ctx, c)
	if password.IsNull() || m.Password.IsNull() && prior.Password.IsNull() && m.PasswordWOVersion.Equal(prior.PasswordWOVersion) {
		want.PasswordHash, want.HashingAlgorithm, password = had.PasswordHash, had.HashingAlgorithm, types.StringNull()
	}
	had.Limits = prior.user().Limits
	return c.Client.PutUser(ctx, had, want, password.ValueString())
}

func (m *userModel) Delete(ctx context.Context, c tfkit.Call) error {
	return leftOnBroker(c.Change.DeleteUser(ctx, m.Name.ValueString()), m.Label(), c.Diags)
}
