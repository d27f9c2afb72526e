package provider

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file holds what the types that cyrilgdn/rabbitmq also has share.

// namedModel is the start of the model of an object that has a name in a vhost.
type namedModel struct {
	tfkit.Identified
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

// globalModel is the start of the model of an object that is in no vhost.
type globalModel struct {
	tfkit.Identified
	Name types.String `tfsdk:"name"`
}

func (m globalModel) ImportID() types.String { return m.Name }

// limitAttribute returns a limit of a vhost or a user. It is a string, in which "" is no limit.
func limitAttribute(description string) schema.StringAttribute {
	return tfkit.OptionalText("", description, tfkit.Rule(func(text string) topology.Problems {
		if _, ok := topology.AsInteger(text).Int(); !ok && text != "" {
			return topology.Problems{{Kind: topology.Refused, Summary: "Invalid limit", Detail: fmt.Sprintf("%q is not a whole number. Write one, or leave it unset for no limit.", text)}}
		}
		return nil
	}))
}

func limitValue(limit types.String) topology.Value {
	if limit.ValueString() == "" {
		return ""
	}
	return topology.AsInteger(limit.ValueString())
}

// limitText returns a limit from the broker, spelt as before if it has not changed.
func limitText(v topology.Value, prior types.String) types.String {
	if tfkit.Known(prior) && limitValue(prior) == v {
		return prior
	}
	return types.StringValue(string(v))
}

// leftOnBroker turns change.ErrOwnAccess into a warning.
func leftOnBroker(err error, label string, diags *diag.Diagnostics) error {
	if !errors.Is(err, change.ErrOwnAccess) {
		return err
	}
	diags.AddWarning("Left on the broker: "+label,
		"The provider logs in as this user, and would lock itself out in the middle of the apply. The resource has left the state. To remove it from the broker too, do so as another user.")
	return nil
}
