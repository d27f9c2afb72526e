package tfkit

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// List is a list resource over one vhost. T is a broker object, and M the model of the resource that stands for it.
type List[T, M any] struct {
	Resource
	// Name is the resource type's name without the provider's.
	Name, Description string
	// Find returns the objects, and warns of any that it leaves out.
	Find func(ctx context.Context, c Call, vhost string) ([]T, error)
	// Fill sets a model of nulls to what an import of the object gives, and returns the name to show.
	Fill func(ctx context.Context, c Call, object T, m *M) (string, error)
}

// New is the list's factory.
func (l List[T, M]) New() list.ListResource { return &l }

// Metadata implements list.ListResource.
func (l *List[T, M]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "rabbitmq_" + l.Name
}

// ListResourceConfigSchema implements list.ListResource.
func (l *List[T, M]) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{MarkdownDescription: l.Description + " Needs Terraform 1.14 or later.", Attributes: map[string]schema.Attribute{
		"vhost": schema.StringAttribute{Optional: true, Validators: Reference("vhost"), MarkdownDescription: "The virtual host. Defaults to `/`."},
	}}
}

// List implements list.ListResource.
func (l *List[T, M]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var diags diag.Diagnostics
	var vhost types.String
	var objects []T
	if !req.Config.Raw.IsNull() {
		diags = req.Config.GetAttribute(ctx, path.Root("vhost"), &vhost)
	}
	if !diags.HasError() {
		var err error
		objects, err = l.Find(ctx, Call{Session: l.Session, Diags: &diags}, VhostOf(vhost))
		Failed(&diags, path.Empty(), err, "list vhost %q", VhostOf(vhost))
	}
	if n := len(objects); req.Limit > 0 && int64(n) > req.Limit {
		diags.AddWarning(fmt.Sprintf("The list of rabbitmq_%s is cut short", l.Name), fmt.Sprintf(
			"Vhost %q has %d, and the list block's limit is %d. Set limit = %[2]d or more.", VhostOf(vhost), n, req.Limit))
		objects = objects[:req.Limit]
	}
	stream.Results = func(push func(list.ListResult) bool) {
		if len(diags) > 0 && !push(list.ListResult{Diagnostics: diags}) {
			return
		}
		for _, object := range objects {
			if !push(l.result(ctx, req, object)) {
				return
			}
		}
	}
}

func (l *List[T, M]) result(ctx context.Context, req list.ListRequest, object T) list.ListResult {
	result := req.NewListResult(ctx)
	diags := &result.Diagnostics
	var m M
	result.Resource.Raw = Nulls(result.Resource.Raw.Type())
	if !OK(diags, result.Resource.Get(ctx, &m)) {
		return result
	}
	var err error
	result.DisplayName, err = l.Fill(ctx, Call{Session: l.Session, Diags: diags}, object, &m)
	if Failed(diags, path.Empty(), err, "read the rabbitmq_%s %s", l.Name, result.DisplayName) || !OK(diags, result.Resource.Set(ctx, &m)) {
		return result
	}
	for name := range req.ResourceIdentitySchema.GetAttributes() {
		var value types.String
		diags.Append(result.Resource.GetAttribute(ctx, path.Root(name), &value)...)
		diags.Append(result.Identity.SetAttribute(ctx, path.Root(name), value)...)
	}
	if !req.IncludeResource {
		result.Resource = nil
	}
	return result
}

// Nulls returns an object of the type whose attributes are all null.
func Nulls(object tftypes.Type) tftypes.Value {
	attributes := map[string]tftypes.Value{}
	for name, kind := range object.(tftypes.Object).AttributeTypes {
		attributes[name] = tftypes.NewValue(kind, nil)
	}
	return tftypes.NewValue(object, attributes)
}
