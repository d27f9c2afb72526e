package tfkit

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
)

// Object is the model of a resource that stands for one broker object. Its methods say what is
// particular to the type; ObjectResource does the rest.
type Object[M any] interface {
	*M
	// Label names the object in a sentence, as in `exchange "orders"`.
	Label() string
	// ImportID returns the ID, which is unknown while a part of it is.
	ImportID() types.String
	StoredID() *types.String
	// Read takes what the broker has, or answers broker.ErrNotFound. It replaces a block's slice and never writes into it.
	Read(ctx context.Context, c Call, from broker.Catalog) error
	Create(ctx context.Context, c Call) error
	Update(ctx context.Context, c Call, prior M) error
	Delete(ctx context.Context, c Call) error
}

// Identified is embedded by every Object.
type Identified struct {
	ID types.String `tfsdk:"id"`
}

// StoredID implements Object.
func (i *Identified) StoredID() *types.String { return &i.ID }

// What an Object can also be. None of these is called while a block is unknown.
type (
	// Validator applies the rules that need no broker.
	Validator interface{ Validate(*diag.Diagnostics) }
	// Planner completes its own planned values and gives advice. prior is nil for a new object.
	Planner[M any] interface {
		Plan(ctx context.Context, c Call, prior *M)
	}
	// RemovalPlanner gives advice on an object that is to be destroyed or replaced.
	RemovalPlanner interface{ PlanRemoval(context.Context, Call) }
)

// Call is what one call of Terraform's gives an Object.
type Call struct {
	*Session
	Diags *diag.Diagnostics
	// Config is set for Plan, Create and Update.
	Config tfsdk.Config
	// Private is set for PlanRemoval, which can write to it, and for Delete.
	Private PrivateState
	// MayReturn tells PlanRemoval that the object is replaced for a name that is not known yet.
	MayReturn bool
}

// Naming says how a type's objects are identified. An identity's attributes are the resource's own.
type Naming interface {
	IdentitySchema() identityschema.Schema
	Import(context.Context, resource.ImportStateRequest, *resource.ImportStateResponse)
}

// ObjectType describes a resource type.
type ObjectType struct {
	// Name is the type's name without the provider's.
	Name   string
	Schema schema.Schema
	Naming Naming
	// Moves is set if an update can change the identity. The type then plans its own ID.
	Moves bool
}

// ObjectResource is the resource for an Object. It also reads the state that cyrilgdn/rabbitmq wrote.
type ObjectResource[M any, P Object[M]] struct {
	Resource
	of ObjectType
}

// NewObjectResource returns the factory of a resource.
func NewObjectResource[M any, P Object[M]](of ObjectType) func() resource.Resource {
	of.Schema.Version = objectSchemaVersion
	return func() resource.Resource { return &ObjectResource[M, P]{of: of} }
}

// Metadata implements resource.Resource.
func (r *ObjectResource[M, P]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = "rabbitmq_"+r.of.Name, r.of.Moves
}

// Schema implements resource.Resource.
func (r *ObjectResource[M, P]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.of.Schema
}

// IdentitySchema implements resource.ResourceWithIdentity.
func (r *ObjectResource[M, P]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = r.of.Naming.IdentitySchema()
}

// ImportState implements resource.ResourceWithImportState.
func (r *ObjectResource[M, P]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	r.of.Naming.Import(ctx, req, resp)
}

// UpgradeState implements resource.ResourceWithUpgradeState.
func (r *ObjectResource[M, P]) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	upgrader := resource.StateUpgrader{StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
		var err error
		resp.State.Raw, err = upgradeState(ctx, r.of.Schema, req.RawState.JSON)
		Failed(&resp.Diagnostics, path.Empty(), err, "read the earlier state of a rabbitmq_%s", r.of.Name)
	}}
	return map[int64]resource.StateUpgrader{0: upgrader, 1: upgrader}
}

// ValidateConfig implements resource.ResourceWithValidateConfig.
func (r *ObjectResource[M, P]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if _, validates := any(P(nil)).(Validator); !validates || !blocksKnown(r.of.Schema, req.Config.Raw) {
		return
	}
	if m := Get[M](ctx, req.Config, &resp.Diagnostics); !resp.Diagnostics.HasError() {
		any(&m).(Validator).Validate(&resp.Diagnostics)
	}
}

// ModifyPlan implements resource.ResourceWithModifyPlan.
func (r *ObjectResource[M, P]) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	c := Call{Session: r.Session, Diags: &resp.Diagnostics, Config: req.Config}
	stays := !req.Plan.Raw.IsNull()
	if stays && !blocksKnown(r.of.Schema, req.Plan.Raw) {
		return
	}
	m, prior := P(new(Get[M](ctx, req.Plan, c.Diags))), P(nil)
	if !req.State.Raw.IsNull() {
		prior = new(Get[M](ctx, req.State, c.Diags))
	}
	if c.Diags.HasError() {
		return
	}
	if !stays || prior != nil && !r.of.Moves && !m.ImportID().Equal(prior.ImportID()) {
		// For a replacement, Terraform asks again without the prior state.
		if p, ok := any(prior).(RemovalPlanner); ok && prior != nil && r.Advising() {
			c.Private, c.MayReturn = resp.Private, stays && m.ImportID().IsUnknown()
			p.PlanRemoval(ctx, c)
		}
		return
	}
	if p, ok := any(m).(Planner[M]); ok {
		p.Plan(ctx, c, prior)
	}
	if *m.StoredID() = m.ImportID(); prior != nil && m.ImportID().Equal(prior.ImportID()) {
		*m.StoredID() = *prior.StoredID()
	}
	if reflect.DeepEqual(m, prior) {
		resp.Plan.Raw = req.State.Raw
	} else {
		Set(ctx, &resp.Plan, *m, c.Diags)
	}
}

// Create implements resource.Resource.
func (r *ObjectResource[M, P]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	c, m := Call{Session: r.Session, Diags: &resp.Diagnostics, Config: req.Config}, P(new(Get[M](ctx, req.Plan, &resp.Diagnostics)))
	if c.Diags.HasError() {
		return
	}
	err := m.Create(ctx, c)
	if exists, ok := errors.AsType[*change.ExistsError](err); ok {
		err = alreadyExists(exists.Kind, exists.Name, m.ImportID().ValueString())
	}
	Failed(c.Diags, path.Empty(), err, "create %s", m.Label())
	if !c.Diags.HasError() || errors.Is(err, change.ErrLeftBehind) {
		r.save(ctx, m, &resp.State, resp.Identity, c.Diags)
	}
}

// Read implements resource.Resource.
func (r *ObjectResource[M, P]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	c, m := Call{Session: r.Session, Diags: &resp.Diagnostics}, P(new(Get[M](ctx, req.State, &resp.Diagnostics)))
	if c.Diags.HasError() {
		return
	}
	r.identify(ctx, req.State, resp.Identity, c.Diags)
	if !r.Online() && !m.StoredID().IsNull() {
		return
	}
	before := *m
	err := m.Read(ctx, c, r.Client.View())
	if errors.Is(err, broker.ErrNotFound) {
		_, err = broker.Await(ctx, broker.ClusterLag, func() (P, error) { return m, m.Read(ctx, c, r.Client) })
	}
	if errors.Is(err, broker.ErrNotFound) {
		resp.State.RemoveResource(ctx)
	} else if !Failed(c.Diags, path.Empty(), err, "read %s", m.Label()) && (m.StoredID().IsNull() || !reflect.DeepEqual(*m, before)) {
		r.save(ctx, m, &resp.State, resp.Identity, c.Diags)
	}
}

// Update implements resource.Resource.
func (r *ObjectResource[M, P]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	c := Call{Session: r.Session, Diags: &resp.Diagnostics, Config: req.Config}
	m, prior := P(new(Get[M](ctx, req.Plan, c.Diags))), Get[M](ctx, req.State, c.Diags)
	if c.Diags.HasError() {
		return
	}
	if !Failed(c.Diags, path.Empty(), m.Update(ctx, c, prior), "update %s", m.Label()) && !c.Diags.HasError() {
		r.save(ctx, m, &resp.State, resp.Identity, c.Diags)
	}
}

// Delete implements resource.Resource.
func (r *ObjectResource[M, P]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	c, m := Call{Session: r.Session, Diags: &resp.Diagnostics, Private: req.Private}, P(new(Get[M](ctx, req.State, &resp.Diagnostics)))
	if !c.Diags.HasError() {
		Failed(c.Diags, path.Empty(), m.Delete(ctx, c), "destroy %s", m.Label())
	}
}

// save writes the state and the identity. An ID that is set stays as it is spelt.
func (r *ObjectResource[M, P]) save(ctx context.Context, m P, state *tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	if !Known(*m.StoredID()) {
		*m.StoredID() = m.ImportID()
	}
	Set(ctx, state, *m, diags)
	r.identify(ctx, *state, identity, diags)
}

func (r *ObjectResource[M, P]) identify(ctx context.Context, state tfsdk.State, identity *tfsdk.ResourceIdentity, diags *diag.Diagnostics) {
	var all map[string]tftypes.Value
	if Failed(diags, path.Empty(), state.Raw.As(&all), "read the state") {
		return
	}
	s, values := r.of.Naming.IdentitySchema(), map[string]tftypes.Value{}
	for name := range s.Attributes {
		values[name] = all[name]
	}
	identity.Raw = tftypes.NewValue(s.Type().TerraformType(ctx), values)
}

// blocksKnown reports whether the blocks can be read into slices, and no required one is missing.
func blocksKnown(s schema.Schema, raw tftypes.Value) bool {
	var attributes map[string]tftypes.Value
	if raw.As(&attributes) != nil {
		return false
	}
	for name, block := range s.Blocks {
		if _, single := block.(schema.SingleNestedBlock); single {
			continue
		}
		var items []tftypes.Value
		if attributes[name].As(&items) != nil || len(items) == 0 || slices.ContainsFunc(items, func(v tftypes.Value) bool { return !v.IsKnown() }) {
			return false
		}
	}
	return true
}
