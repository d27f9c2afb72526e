package provider_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

// TestSchemasUseOnlyWhatSettledKnows fails when a schema starts to lean on a step of the framework
// that tfkit.Settled leaves out for an unchanged resource.
func TestSchemasUseOnlyWhatSettledKnows(t *testing.T) {
	withDefaults := []reflect.Type{
		reflect.TypeFor[schema.BoolAttribute](), reflect.TypeFor[schema.StringAttribute](), reflect.TypeFor[schema.Int64Attribute](),
		reflect.TypeFor[schema.ListAttribute](), reflect.TypeFor[schema.MapAttribute](),
	}
	var check func(at string, part any, defaultsSeen bool)
	check = func(at string, part any, defaultsSeen bool) {
		v := reflect.ValueOf(part)
		if d := v.FieldByName("Default"); d.IsValid() && !d.IsNil() && (!defaultsSeen || !slices.Contains(withDefaults, v.Type())) {
			t.Errorf("%s has a default that Settled does not see", at)
		}
		if modifiers := v.FieldByName("PlanModifiers"); modifiers.IsValid() {
			for _, m := range modifiers.Seq2() {
				if m.Elem().Type() != reflect.TypeOf(tfkit.Replaces()[0]) {
					t.Errorf("%s has a plan modifier that may act on an unchanged value", at)
				}
			}
		}
		if object := v.FieldByName("NestedObject"); object.IsValid() {
			_, listBlock := part.(schema.ListNestedBlock)
			check(at, object.Interface(), listBlock && strings.Count(at, ".") == 1)
		}
		for _, field := range []string{"Attributes", "Blocks"} {
			if children := v.FieldByName(field); children.IsValid() {
				_, inListBlock := part.(schema.NestedBlockObject)
				for name, child := range children.Seq2() {
					check(at+"."+name.String(), child.Interface(), defaultsSeen && (inListBlock || !strings.Contains(at, ".")))
				}
			}
		}
	}
	for _, newResource := range provider.New("test")().Resources(t.Context()) {
		var meta resource.MetadataResponse
		newResource().Metadata(t.Context(), resource.MetadataRequest{ProviderTypeName: "rabbitmq"}, &meta)
		var resp resource.SchemaResponse
		newResource().Schema(t.Context(), resource.SchemaRequest{}, &resp)
		check(meta.TypeName, resp.Schema, true)
	}
}

// Terraform proposes no change for these edits, so only the provider can notice them.
func TestAccRemovingAnAttributeBringsItsDefaultBack(t *testing.T) {
	v, w := start(t)
	config := func(flag, binding, exchange, key, bindings string) string {
		return ttlQueue("flag", flag) + ttlQueue("bound", bindings) + ttlQueue("same", `message_ttl = "1m"`) + route("dead", "exchange = \"dlx\"\n exchange_type = \"fanout\"\n"+key) +
			plainExchange("durable = true\n"+exchange) + plainBinding("b", "amq.direct", "${rabbitmq_ttl_queue.same.name}", binding)
	}
	w.Write(config("force_destroy = true", `routing_key = "k"`, `type = "topic"`, `routing_key = "k"`, `bindings = [{ exchange = "amq.fanout" }]`)).Converge()
	w.Write(config("", "", "", "", "")).Converge().Changes(
		"update rabbitmq_ttl_queue.flag", "update rabbitmq_binding.b", "update rabbitmq_exchange.x", "update rabbitmq_dead_letter_route.dead", "update rabbitmq_ttl_queue.bound")
	v.WantObjects("queue flag", "queue bound", "queue same", "queue dead", "exchange x", "exchange dlx", "binding dlx --> dead", "binding amq.direct --> same")
}
