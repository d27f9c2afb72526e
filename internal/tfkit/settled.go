package tfkit

import (
	"bytes"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Settled answers for the resources of one type that have nothing to say, as most do in most plans.
//
// Around each call the framework walks every value several times, to apply defaults, mark unknowns
// and run attribute modifiers, and it copies the schema at each step. For a resource that is as its
// configuration says, those walks change nothing. So Settled calls the resource's own Read or
// ModifyPlan, with all their checks, and if they change nothing and report nothing, it hands back
// what it was given. Otherwise it returns nil, and the call goes to the framework.
//
// A resource with private state is never settled, since only the framework can open that.
type Settled struct {
	newResource func() resource.Resource
	schema      schema.Schema
	kind        tftypes.Type
	identity    tfsdk.ResourceIdentity
	defaults    []attributeDefault
}

// settleable is what every resource of this provider is.
type settleable interface {
	resource.ResourceWithConfigure
	resource.ResourceWithModifyPlan
	resource.ResourceWithIdentity
}

// NewSettled prepares for one resource type.
func NewSettled(ctx context.Context, newResource func() resource.Resource) *Settled {
	r := newResource().(settleable)
	var own resource.SchemaResponse
	r.Schema(ctx, resource.SchemaRequest{}, &own)
	var identity resource.IdentitySchemaResponse
	r.IdentitySchema(ctx, resource.IdentitySchemaRequest{}, &identity)
	return &Settled{
		newResource: newResource, schema: own.Schema, kind: own.Schema.Type().TerraformType(ctx), defaults: defaultsOf(ctx, own.Schema),
		identity: tfsdk.ResourceIdentity{Schema: identity.IdentitySchema, Raw: tftypes.NewValue(identity.IdentitySchema.Type().TerraformType(ctx), nil)},
	}
}

func (s *Settled) resource(ctx context.Context, session *Session) settleable {
	r := s.newResource().(settleable)
	r.Configure(ctx, resource.ConfigureRequest{ProviderData: session}, &resource.ConfigureResponse{})
	return r
}

// Read refreshes a resource, if the broker has it as the state does. It also answers for one that is
// gone, since to be sure of that takes a wait, which the framework would repeat.
func (s *Settled) Read(ctx context.Context, session *Session, req *tfprotov6.ReadResourceRequest) *tfprotov6.ReadResourceResponse {
	if len(req.Private) > 0 || req.CurrentState == nil {
		return nil
	}
	raw, err := req.CurrentState.Unmarshal(s.kind)
	if err != nil || raw.IsNull() {
		return nil
	}
	state := tfsdk.State{Schema: s.schema, Raw: raw}
	resp := resource.ReadResponse{State: state, Identity: new(s.identity)}
	s.resource(ctx, session).Read(ctx, resource.ReadRequest{State: state}, &resp)
	gone := resp.State.Raw.IsNull()
	if len(resp.Diagnostics) > 0 || !gone && !resp.State.Raw.Equal(raw) {
		return nil
	}
	newState := req.CurrentState
	if gone {
		null, err := tfprotov6.NewDynamicValue(s.kind, resp.State.Raw)
		if err != nil {
			return nil
		}
		newState = &null
	}
	identity, err := tfprotov6.NewDynamicValue(s.identity.Raw.Type(), resp.Identity.Raw)
	if err != nil {
		return nil
	}
	return &tfprotov6.ReadResourceResponse{NewState: newState, NewIdentity: &tfprotov6.ResourceIdentityData{IdentityData: &identity}}
}

// Plan plans a resource, if its configuration asks for what the state has.
func (s *Settled) Plan(ctx context.Context, session *Session, req *tfprotov6.PlanResourceChangeRequest) *tfprotov6.PlanResourceChangeResponse {
	if len(req.PriorPrivate) > 0 || req.PriorState == nil || req.ProposedNewState == nil || req.Config == nil ||
		len(req.PriorState.MsgPack) == 0 || !bytes.Equal(req.PriorState.MsgPack, req.ProposedNewState.MsgPack) {
		return nil
	}
	raw, err := req.PriorState.Unmarshal(s.kind)
	if err != nil || raw.IsNull() {
		return nil
	}
	config, err := req.Config.Unmarshal(s.kind)
	// Terraform proposes the prior value for an attribute that has left the configuration.
	if err != nil || !config.IsFullyKnown() || !holdsDefaults(s.defaults, config, raw) {
		return nil
	}
	plan := tfsdk.Plan{Schema: s.schema, Raw: raw}
	resp := resource.ModifyPlanResponse{Plan: plan}
	s.resource(ctx, session).ModifyPlan(ctx, resource.ModifyPlanRequest{Config: tfsdk.Config{Schema: s.schema, Raw: config}, State: tfsdk.State(plan), Plan: plan}, &resp)
	if len(resp.Diagnostics) > 0 || len(resp.RequiresReplace) > 0 || !resp.Plan.Raw.Equal(raw) {
		return nil
	}
	return &tfprotov6.PlanResourceChangeResponse{PlannedState: req.PriorState, PlannedIdentity: req.PriorIdentity}
}
