package provider_test

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// contract describes a resource type to the test that every type must pass.
type contract struct {
	// body is the resource's body. It takes its inputs from local.in[count.index], which is unknown
	// at the first plan and has vhost, name, key, ttl (a duration) and n (a number).
	body string
	// identity is the import identity in HCL, with %[1]s for the vhost and %[2]s for the name.
	identity string
	// prepare, if set, makes what the resource of that name needs.
	prepare func(v *acctest.Vhost, name string)
	// remove deletes the resource of that name behind Terraform's back.
	remove func(v *acctest.Vhost, name string)
	// global puts the vhost's name before each name, for objects that tests would otherwise share.
	global bool
	// secret is set if the CLI leaves a required, sensitive value out of generated configuration.
	// The objects are then imported into body.
	secret bool
}

const identityByName = `{ vhost = %[1]s, name = %[2]s }`

var contracts = map[string]contract{
	"rabbitmq_ttl_queue": {
		body: `vhost = local.in[count.index].vhost
			name        = local.in[count.index].name
			message_ttl = local.in[count.index].ttl
			max_length  = local.in[count.index].n
			arguments   = { weight = local.in[count.index].n }
			dead_letter = { exchange = "amq.fanout", routing_key = local.in[count.index].key }
			bindings    = [{ exchange = "amq.topic", routing_key = local.in[count.index].key }]`,
		identity: identityByName,
		remove:   deleteQueue,
	},
	"rabbitmq_ttl_policy": {
		body: `vhost = local.in[count.index].vhost
			name        = local.in[count.index].name
			queues      = [local.in[count.index].name, "${local.in[count.index].name}|(2)"]
			priority    = local.in[count.index].n
			message_ttl = local.in[count.index].ttl
			dead_letter = { exchange = "amq.fanout", routing_key = local.in[count.index].key }`,
		identity: identityByName,
		remove:   func(v *acctest.Vhost, name string) { v.API("DELETE", "policies/%v/"+url.PathEscape(name), nil) },
	},
	"rabbitmq_retry_ladder": {
		body: `vhost = local.in[count.index].vhost
			name   = local.in[count.index].name
			delays = [local.in[count.index].n, local.in[count.index].ttl, local.in[count.index].ttl]`,
		identity: identityByName,
		remove:   deleteLadder,
	},
	"rabbitmq_dead_letter_route": {
		body: `vhost = local.in[count.index].vhost
			exchange    = local.in[count.index].name
			queue       = local.in[count.index].name
			routing_key = local.in[count.index].key
			message_ttl = local.in[count.index].ttl
			max_length  = local.in[count.index].n`,
		identity: `{ vhost = %[1]s, queue = %[2]s }`,
		remove: func(v *acctest.Vhost, name string) {
			deleteQueue(v, name)
			v.API("DELETE", "exchanges/%v/"+url.PathEscape(name), nil)
		},
	},
}

var (
	oddNames = []string{"a@b/c", "100% #1 +?", "订单 队列"}
	oddKeys  = []string{"a.#", "404", ""}
)

func TestEveryResourceHasAContract(t *testing.T) {
	for _, newResource := range provider.New("test")().Resources(context.Background()) {
		var meta resource.MetadataResponse
		newResource().Metadata(context.Background(), resource.MetadataRequest{ProviderTypeName: "rabbitmq"}, &meta)
		if _, ok := contracts[meta.TypeName]; !ok {
			t.Errorf("%s has no entry in contracts", meta.TypeName)
		}
	}
}

func TestAccContract(t *testing.T) {
	t.Parallel()
	for _, kind := range slices.Sorted(maps.Keys(contracts)) {
		t.Run(kind, func(t *testing.T) {
			v, w := start(t)
			c := contracts[kind]
			inputs := ""
			for i := range oddNames {
				name := c.name(v, i)
				inputs += fmt.Sprintf("{ vhost = local.vhost, name = %s, key = %s, ttl = \"90 s\", n = 7 },", acctest.Quote(name), acctest.Quote(oddKeys[i]))
				if c.prepare != nil {
					c.prepare(v, name)
				}
			}
			before := v.Objects()
			config := fmt.Sprintf(`resource "terraform_data" "in" { input = [%s] }
				locals { in = terraform_data.in.output }
				resource %q "it" {
					count = %d
					%s
				}
				output "ids" { value = %[2]s.it[*].id }`, inputs, kind, len(oddNames), c.body)
			ids, _ := w.Write(config).Converge().Outputs["ids"].List()

			if c.secret {
				wantImportInto(v, strings.Replace(config, "terraform_data.in.output", "["+inputs+"]", 1), kind, ids)
			} else {
				c.wantCleanImport(t, v, kind, ids)
			}

			c.remove(v, c.name(v, 0))
			w.Converge().Changes("create " + kind + ".it[0]")
			w.Destroy().OK()
			v.WantObjects(before...)
		})
	}
}

func (c contract) name(v *acctest.Vhost, i int) string {
	if c.global {
		return v.Name + oddNames[i]
	}
	return oddNames[i]
}

// wantImportInto imports the objects into the same configuration in another workspace, and requires no change.
func wantImportInto(v *acctest.Vhost, config, kind string, ids []topology.Value) {
	want := []string{"create terraform_data.in"}
	for i, id := range ids {
		config += fmt.Sprintf("\nimport {\n to = %s.it[%d]\n id = %s\n}", kind, i, acctest.Quote(id.Spelling()))
		want = append(want, fmt.Sprintf("import %s.it[%d]", kind, i))
	}
	acctest.NewWorkspace(v).Write(config).Plan().OK().Changes(want...)
}

// wantCleanImport imports the objects into another workspace, and requires that the configuration
// which the CLI generates for them changes nothing.
func (c contract) wantCleanImport(t *testing.T, v *acctest.Vhost, kind string, ids []topology.Value) {
	t.Helper()
	var blocks string
	var want []string
	for i, id := range ids {
		text, _ := id.Text()
		by := "id = " + acctest.Quote(text)
		if i == 0 && c.identity != "" && !acctest.IsTofu() {
			by = "identity = " + strings.NewReplacer("%[1]s", acctest.Quote(v.Name), "%[2]s", acctest.Quote(c.name(v, i))).Replace(c.identity)
		}
		blocks += fmt.Sprintf("import {\n provider = rabbitmq\n to = %s.i%d\n %s\n}\n", kind, i, by)
		want = append(want, fmt.Sprintf("import %s.i%d", kind, i))
	}
	w := acctest.NewWorkspace(v).Write(blocks)
	w.Plan("-generate-config-out=generated.tf").OK().Changes(want...)
	if generated, err := os.ReadFile(filepath.Join(w.Dir, "generated.tf")); err != nil || !strings.Contains(string(generated), kind) {
		t.Fatalf("generated %q, %v", generated, err)
	}
}
