package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// lookup is a data source that reads one object into its model.
type lookup[M any] struct {
	tfkit.DataSource
	name   string
	schema schema.Schema
	read   func(ctx context.Context, client *broker.Client, m *M) (label string, err error)
}

func newLookup[M any](
	name, description string, attributes map[string]schema.Attribute, read func(context.Context, *broker.Client, *M) (string, error),
) func() datasource.DataSource {
	attributes["id"] = schema.StringAttribute{Computed: true, MarkdownDescription: "The ID, as the resource has it. It is null if there is no such object."}
	return func() datasource.DataSource {
		return &lookup[M]{name: name, schema: schema.Schema{MarkdownDescription: description, Attributes: attributes}, read: read}
	}
}

func (d *lookup[M]) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + d.name
}

func (d *lookup[M]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = d.schema
}

func (d *lookup[M]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var m M
	if !tfkit.OK(&resp.Diagnostics, req.Config.Get(ctx, &m)) {
		return
	}
	label, err := d.read(ctx, d.Client, &m)
	if errors.Is(err, broker.ErrNotFound) {
		// Configurations written for cyrilgdn/rabbitmq test id to learn whether the object exists.
		resp.State.Raw = req.Config.Raw
		resp.Diagnostics.AddAttributeWarning(path.Root("name"), "There is no "+label,
			"Its id and the rest are null. Check the name. If this configuration makes it, refer to that resource or add depends_on.")
	} else if !tfkit.Failed(&resp.Diagnostics, path.Empty(), err, "read %s", label) {
		resp.Diagnostics.Append(resp.State.Set(ctx, &m)...)
	}
}

func lookupName(kind string) schema.StringAttribute {
	return schema.StringAttribute{Required: true, Validators: tfkit.Reference(kind), MarkdownDescription: "The " + kind + "'s name."}
}

func newVhostDataSource() func() datasource.DataSource {
	return newLookup("vhost", "Tells whether a virtual host exists.", map[string]schema.Attribute{"name": lookupName("vhost")},
		func(ctx context.Context, client *broker.Client, m *globalModel) (string, error) {
			m.ID = m.Name
			_, err := client.View().Vhost(ctx, m.Name.ValueString())
			return "vhost " + m.Name.String(), err
		})
}

func newUserDataSource() func() datasource.DataSource {
	return newLookup("user", "A user's tags and limits.", map[string]schema.Attribute{
		"name":            lookupName("user"),
		"tags":            schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The user's tags."},
		"max_connections": schema.StringAttribute{Computed: true, MarkdownDescription: "The most connections, or `\"\"` for no limit."},
		"max_channels":    schema.StringAttribute{Computed: true, MarkdownDescription: "The most channels, or `\"\"` for no limit."},
	}, func(ctx context.Context, client *broker.Client, m *userFactsModel) (string, error) {
		u, err := client.View().User(ctx, m.Name.ValueString())
		m.ID = m.Name
		m.refresh(u, true)
		return "user " + m.Name.String(), err
	})
}

type defaultUserModel struct {
	ID       types.String `tfsdk:"id"`
	Username types.String `tfsdk:"username"`
}

func newDefaultUserDataSource() func() datasource.DataSource {
	return newLookup("default_user", "The user that the provider logs in as.", map[string]schema.Attribute{
		"username": schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: "The user's name. Setting it has no effect."},
	}, func(ctx context.Context, client *broker.Client, m *defaultUserModel) (string, error) {
		name, err := client.Login(ctx)
		m.ID, m.Username = types.StringValue(name), types.StringValue(name)
		return "the provider's user", err
	})
}

type exchangeFactsModel struct {
	namedModel
	Settings []exchangeSettingsModel `tfsdk:"settings"`
}

func newExchangeDataSource() func() datasource.DataSource {
	settings := map[string]schema.Attribute{
		"type":               schema.StringAttribute{Computed: true, MarkdownDescription: "The exchange's type."},
		"durable":            schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether it survives a restart of the broker."},
		"auto_delete":        schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the broker deletes it when its last binding goes."},
		"internal":           schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether only other exchanges may publish to it."},
		"alternate_exchange": schema.StringAttribute{Computed: true, MarkdownDescription: "Its `alternate-exchange` argument, or `\"\"`."},
		"arguments":          schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "All its arguments."},
	}
	return newLookup("exchange", "An exchange's declaration.", map[string]schema.Attribute{
		"name":     lookupName("exchange"),
		"vhost":    schema.StringAttribute{Optional: true, Computed: true, Validators: tfkit.Reference("vhost"), MarkdownDescription: "The virtual host. Defaults to `/`."},
		"settings": schema.ListNestedAttribute{Computed: true, NestedObject: schema.NestedAttributeObject{Attributes: settings}, MarkdownDescription: "The declaration, as a list of one."},
	}, func(ctx context.Context, client *broker.Client, m *exchangeFactsModel) (string, error) {
		key := m.key()
		x, err := client.View().Exchange(ctx, key.Vhost, key.Name)
		var s exchangeSettingsModel
		s.refresh(x)
		s.Arguments = spelledMap(x.Arguments, s.Arguments, topology.AsText)
		m.ID, m.Vhost, m.Settings = types.StringValue(key.ID()), types.StringValue(key.Vhost), []exchangeSettingsModel{s}
		return fmt.Sprintf("exchange %q in vhost %q", key.Name, key.Vhost), err
	})
}
