package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

type auditDataSource struct{ tfkit.DataSource }

type auditModel struct {
	Vhost    types.String   `tfsdk:"vhost"`
	Findings []findingModel `tfsdk:"findings"`
	Mermaid  types.String   `tfsdk:"mermaid"`
}

type findingModel struct {
	Queue    string `tfsdk:"queue"`
	Severity string `tfsdk:"severity"`
	Code     string `tfsdk:"code"`
	Problem  string `tfsdk:"problem"`
	Remedy   string `tfsdk:"remedy"`
}

func (d *auditDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_dead_letter_audit"
}

func (d *auditDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	text := func(description string) schema.StringAttribute {
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Follows the dead letters of every queue in a vhost, managed by Terraform or not, and reports where they can be lost.",
		Attributes: map[string]schema.Attribute{
			"vhost": schema.StringAttribute{
				Optional: true, Computed: true, Validators: tfkit.Reference("vhost"), MarkdownDescription: "The virtual host. Defaults to `/`.",
			},
			"findings": schema.ListNestedAttribute{
				Computed: true, MarkdownDescription: "What is wrong: errors first, then in order of queue.",
				NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"queue":    text("The queue that the finding is about."),
					"severity": text("`error` where dead letters are certainly lost, otherwise `warning`."),
					"code":     text("A stable name for the kind of finding."),
					"problem":  text("What happens, for people. The wording may change."),
					"remedy":   text("What to do about it."),
				}},
			},
			"mermaid": text("A Mermaid flowchart of the dead-letter paths, with TTLs and findings."),
		},
	}
}

func (d *auditDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	diags := &resp.Diagnostics
	var m auditModel
	if !tfkit.OK(diags, req.Config.Get(ctx, &m)) {
		return
	}
	vhost := cmp.Or(m.Vhost.ValueString(), tfkit.DefaultVhost)
	if !d.Online() {
		diags.AddError("Cannot audit before the provider's settings are known",
			"They depend on something that this apply has yet to make. Name that in this data source's depends_on, so that it is read during apply.")
		return
	}
	snapshot, err := d.Client.Snapshot(ctx, vhost)
	if errors.Is(err, broker.ErrNotFound) {
		diags.AddAttributeError(path.Root("vhost"), fmt.Sprintf("Vhost %q does not exist", vhost),
			"Check the name and the user's permissions on it. If this apply makes the vhost, name that resource in depends_on.")
		return
	}
	if tfkit.Failed(diags, path.Root("vhost"), err, "audit vhost %q", vhost) {
		return
	}
	audit := routing.Analyse(snapshot)
	m = auditModel{Vhost: types.StringValue(vhost), Findings: make([]findingModel, len(audit.Findings)), Mermaid: types.StringValue(audit.Mermaid())}
	for i, f := range audit.Findings {
		m.Findings[i] = findingModel{f.Queue, string(f.Code.Severity()), string(f.Code), f.Problem, f.Remedy}
	}
	diags.Append(resp.State.Set(ctx, &m)...)
}
