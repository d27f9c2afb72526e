package tfkit

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// DefaultVhost is the vhost of whatever names none.
const DefaultVhost = "/"

// Key names an object in a vhost.
type Key struct{ Vhost, Name string }

var (
	escapeVhost   = strings.NewReplacer("%", "%25", "@", "%40")
	unescapeVhost = strings.NewReplacer("%25", "%", "%40", "@", "%2F", "/", "%2f", "/")
)

// ID returns the import ID, name@vhost. The name stands as it is; the vhost has % and @ escaped.
func (k Key) ID() string { return k.Name + "@" + escapeVhost.Replace(k.Vhost) }

// ParseID reads an import ID. One without @ is a name in the default vhost.
func ParseID(id string) (Key, error) {
	key := Key{DefaultVhost, id}
	if name, vhost, ok := strings.CutLast(id, "@"); ok {
		key = Key{unescapeVhost.Replace(vhost), name}
	}
	if err := key.check(); err != nil {
		return Key{}, fmt.Errorf("%w Write name@vhost, such as orders@/", err)
	}
	return key, nil
}

func (k Key) check() error {
	if ps := append(topology.CheckReference("object", k.Name), topology.CheckReference("vhost", k.Vhost)...).AtLeast(topology.Harmful); len(ps) > 0 {
		return ps[0]
	}
	return nil
}

// KeyAttribute is the attribute that holds a resource's name. With vhost, it makes up the resource's identity.
type KeyAttribute string

// IdentitySchema returns the identity's schema.
func (a KeyAttribute) IdentitySchema() identityschema.Schema {
	return identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		string(a): identityschema.StringAttribute{RequiredForImport: true, Description: "The object's name."},
		"vhost":   identityschema.StringAttribute{OptionalForImport: true, Description: "Its virtual host. Defaults to `/`."},
	}}
}

// SetIdentity writes the identity. Read must call it before it looks the object up.
func (a KeyAttribute) SetIdentity(ctx context.Context, identity *tfsdk.ResourceIdentity, key Key, diags *diag.Diagnostics) {
	diags.Append(identity.SetAttribute(ctx, path.Root(string(a)), key.Name)...)
	diags.Append(identity.SetAttribute(ctx, path.Root("vhost"), key.Vhost)...)
}

// Import starts the state from an import ID or an identity. Read fills in the rest.
func (a KeyAttribute) Import(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	key, err := ParseID(req.ID)
	if req.ID == "" && req.Identity != nil {
		var name, vhost types.String
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root(string(a)), &name)...)
		resp.Diagnostics.Append(req.Identity.GetAttribute(ctx, path.Root("vhost"), &vhost)...)
		key = Key{VhostOf(vhost), name.ValueString()}
		err = key.check()
	}
	if err != nil {
		resp.Diagnostics.AddError("Invalid import ID", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(string(a)), key.Name)...)
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("vhost"), key.Vhost)...)
	a.SetIdentity(ctx, resp.Identity, key, &resp.Diagnostics)
}

// VhostOf returns the vhost that an optional attribute names.
func VhostOf(vhost types.String) string {
	if vhost.IsNull() {
		return DefaultVhost
	}
	return vhost.ValueString()
}
