package provider

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file holds what the types that cyrilgdn/rabbitmq also has share.

// namedModel is the start of the model of an object that has a name in a vhost.
type namedModel struct {
	ID    types.String `tfsdk:"id"`
	Name  types.String `tfsdk:"name"`
	Vhost types.String `tfsdk:"vhost"`
}

func (m namedModel) key() tfkit.Key {
	return tfkit.Key{Vhost: tfkit.VhostOf(m.Vhost), Name: m.Name.ValueString()}
}

func (m namedModel) ImportID() types.String { return tfkit.PlanID(m.Vhost, m.Name) }

func (m namedModel) label(kind string) string { return fmt.Sprintf("%s %q", kind, m.key().Name) }

func withName(kind string, validators []validator.String, attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["id"], attributes["vhost"] = tfkit.IDAttribute("name@vhost"), tfkit.VhostAttribute()
	attributes["name"] = tfkit.NameAttribute("The "+kind+"'s name. Changing it replaces the resource.", validators)
	return attributes
}

// reportLeniently keeps a configuration that the broker accepts working: only what it refuses, and
// a duration that crashes a queue, is an error.
func reportLeniently(diags *diag.Diagnostics, problems topology.Problems, at func(field string) path.Path) {
	for _, p := range problems {
		errorsFrom := topology.Refused
		if topology.Setting(strings.TrimPrefix(p.Field, "x-")).IsDuration() {
			errorsFrom = topology.Harmful
		}
		tfkit.Report(diags, topology.Problems{p}, errorsFrom, at)
	}
}
