package faults

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider"
)

type object = acctest.JSON

// driver plays Terraform's part for one resource, in process, for a fraction of the CLI's cost.
type driver struct {
	t        *testing.T
	typeName string
	vhost    string
	// settings is the provider block.
	settings object
	// beforeChange, if set, is called between plan and apply.
	beforeChange func()
	noRefresh    bool

	state   tftypes.Value
	private []byte
	tainted bool
}

var schemas = sync.OnceValues(func() (*tfprotov6.GetProviderSchemaResponse, error) {
	return provider.NewServer("test")().GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{})
})

func newDriver(t *testing.T, v *acctest.Vhost, typeName string) *driver {
	d := &driver{t: t, typeName: typeName, vhost: v.Name}
	d.settings = object{"endpoint": v.Endpoint.String(), "amqp_endpoint": v.Config().AMQPEndpoint.String()}
	d.state = d.value(d.schema(), nil)
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got error %v, want one with %q", err, phrase)
		}
	}
}

// with returns base with more laid over it.
func with(base, more object) object {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

func (d *driver) schema() *tfprotov6.Schema {
	all, err := schemas()
	must(d.t, err)
	return all.ResourceSchemas[d.typeName]
}

func (d *driver) value(schema *tfprotov6.Schema, attributes object) tftypes.Value {
	data, err := json.Marshal(attributes)
	must(d.t, err)
	value, err := tfprotov6.RawState{JSON: data}.Unmarshal(schema.ValueType())
	must(d.t, err)
	return value
}

func (d *driver) wire(schema *tfprotov6.Schema, value tftypes.Value) *tfprotov6.DynamicValue {
	wire, err := tfprotov6.NewDynamicValue(schema.ValueType(), value)
	must(d.t, err)
	return &wire
}

func (d *driver) unwire(wire *tfprotov6.DynamicValue) tftypes.Value {
	value, err := wire.Unmarshal(d.schema().ValueType())
	must(d.t, err)
	return value
}

func failure(diags []*tfprotov6.Diagnostic) error {
	var errs []error
	for _, d := range diags {
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			errs = append(errs, fmt.Errorf("%s: %s", d.Summary, d.Detail))
		}
	}
	return errors.Join(errs...)
}

// walk returns a newly configured provider, as each of Terraform's walks has.
func (d *driver) walk() tfprotov6.ProviderServer {
	all, _ := schemas()
	server := provider.NewServer("test")()
	resp, err := server.ConfigureProvider(d.t.Context(), &tfprotov6.ConfigureProviderRequest{Config: d.wire(all.Provider, d.value(all.Provider, d.settings))})
	must(d.t, err)
	must(d.t, failure(resp.Diagnostics))
	return server
}

func (d *driver) refresh(server tfprotov6.ProviderServer) error {
	if d.state.IsNull() || d.noRefresh {
		return nil
	}
	resp, err := server.ReadResource(d.t.Context(), &tfprotov6.ReadResourceRequest{TypeName: d.typeName, CurrentState: d.wire(d.schema(), d.state), Private: d.private})
	must(d.t, err)
	if err := failure(resp.Diagnostics); err != nil {
		return err
	}
	d.state, d.private = d.unwire(resp.NewState), resp.Private
	return nil
}

// proposed is the configuration, with the prior value of each computed attribute that it leaves out.
func (d *driver) proposed(config tftypes.Value) tftypes.Value {
	if config.IsNull() || d.state.IsNull() {
		return config
	}
	var attributes, prior map[string]tftypes.Value
	must(d.t, cmp.Or(config.Copy().As(&attributes), d.state.As(&prior)))
	for _, a := range d.schema().Block.Attributes {
		if a.Computed && attributes[a.Name].IsNull() {
			attributes[a.Name] = prior[a.Name]
		}
	}
	return tftypes.NewValue(d.schema().ValueType(), attributes)
}

// plan refreshes and plans. It returns no request if nothing is to change.
func (d *driver) plan(attributes object) (*tfprotov6.ApplyResourceChangeRequest, error) {
	server, schema := d.walk(), d.schema()
	if attributes != nil && slices.ContainsFunc(schema.Block.Attributes, func(a *tfprotov6.SchemaAttribute) bool { return a.Name == "vhost" }) {
		attributes = with(attributes, object{"vhost": d.vhost})
	}
	config := d.value(schema, attributes)
	if err := d.refresh(server); err != nil || config.IsNull() && d.state.IsNull() {
		return nil, err
	}
	if d.state.IsNull() {
		d.private = nil
	}
	resp, err := server.PlanResourceChange(d.t.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: d.typeName, Config: d.wire(schema, config), PriorState: d.wire(schema, d.state), PriorPrivate: d.private,
		ProposedNewState: d.wire(schema, d.proposed(config)),
	})
	must(d.t, err)
	if err := failure(resp.Diagnostics); err != nil || d.unwire(resp.PlannedState).Equal(d.state) {
		return nil, err
	}
	if len(resp.RequiresReplace) > 0 && !d.state.IsNull() {
		d.t.Fatalf("the plan replaces the resource for %v", resp.RequiresReplace)
	}
	return &tfprotov6.ApplyResourceChangeRequest{
		TypeName: d.typeName, Config: d.wire(schema, config), PriorState: d.wire(schema, d.state),
		PlannedState: resp.PlannedState, PlannedPrivate: resp.PlannedPrivate, PlannedIdentity: resp.PlannedIdentity,
	}, nil
}

// apply plans and applies the attributes; nil destroys. A tainted resource is destroyed first.
func (d *driver) apply(attributes object) error {
	if d.tainted && attributes != nil {
		if err := d.apply(nil); err != nil {
			return err
		}
		d.tainted = false
	}
	req, err := d.plan(attributes)
	if req == nil {
		return err
	}
	if d.beforeChange != nil {
		d.beforeChange()
	}
	resp, err := d.walk().ApplyResourceChange(d.t.Context(), req)
	must(d.t, err)
	creating := d.state.IsNull()
	d.state, d.private, err = d.unwire(resp.NewState), resp.Private, failure(resp.Diagnostics)
	d.tainted = !d.state.IsNull() && (d.tainted || creating && err != nil)
	return err
}

// converge requires an apply that succeeds, and then an empty plan.
func (d *driver) converge(attributes object) {
	d.t.Helper()
	must(d.t, d.apply(attributes))
	wantNoChange(d.t, d, attributes)
}

func wantNoChange(t *testing.T, d *driver, attributes object) {
	t.Helper()
	if req, err := d.plan(attributes); req != nil || err != nil {
		t.Fatalf("the plan is not empty (error %v); the state is %s", err, d.state)
	}
}
