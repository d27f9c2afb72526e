package tfkit_test

import (
	"context"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

// goneResource is one whose object the broker no longer has.
type goneResource struct {
	tfkit.Resource
	resource.ResourceWithModifyPlan
}

func (goneResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{Attributes: map[string]schema.Attribute{"name": schema.StringAttribute{Required: true}}}
}

func (goneResource) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = tfkit.KeyAttribute("name").IdentitySchema()
}

func (goneResource) Read(ctx context.Context, _ resource.ReadRequest, resp *resource.ReadResponse) {
	tfkit.KeyAttribute("name").SetIdentity(ctx, resp.Identity, tfkit.Key{Vhost: "/", Name: "q"}, &resp.Diagnostics)
	resp.State.RemoveResource(ctx)
}

func TestAResourceThatIsGoneIsReadOnce(t *testing.T) {
	settled := tfkit.NewSettled(t.Context(), func() resource.Resource { return &goneResource{} })
	resp := settled.Read(t.Context(), nil, &tfprotov6.ReadResourceRequest{CurrentState: &tfprotov6.DynamicValue{JSON: []byte(`{"name":"q"}`)}})
	if resp == nil {
		t.Fatal("the read is left to the framework")
	}
	if null, err := resp.NewState.IsNull(); !null || err != nil {
		t.Errorf("the resource stays in the state (%v)", err)
	}
}
