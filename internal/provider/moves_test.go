package provider_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const boundElsewhere = `resource "rabbitmq_binding" "b" {
	vhost = local.vhost
	source = "amq.topic"
	destination = "q"
	destination_type = "queue"
	routing_key = "k"
}
`

func movedConfig(more string) string {
	return ttlQueue("q", "message_ttl = 60000\n"+more) + ttlPolicy("p", "pattern = \"^q$\"\n apply_to = \"all\"\n max_length = 5") + `
		moved {
			from = rabbitmq_queue.q
			to   = rabbitmq_ttl_queue.q
		}
		moved {
			from = rabbitmq_policy.p
			to   = rabbitmq_ttl_policy.p
		}
		`
}

func TestAccMovedFromOurOwnTypes(t *testing.T) {
	v, w := start(t)
	const kept = "force_destroy = true\n timeouts { delete = \"1m\" }\n"
	w.Write(`resource "rabbitmq_queue" "q" {
			vhost = local.vhost
			name  = "q"
			settings {
				durable   = true
				arguments = { "x-message-ttl" = 60000, "x-queue-type" = "quorum" }
			}
			` + kept + `}
		resource "rabbitmq_policy" "p" {
			vhost = local.vhost
			name  = "p"
			policy {
				pattern    = "^q$"
				priority   = 0
				apply_to   = "all"
				definition = { "max-length" = 5 }
			}
		}
		` + strings.Replace(boundElsewhere, `"q"`, "rabbitmq_queue.q.name", 1)).Apply().OK()
	v.Publish("amq.topic", "k", "kept")
	before := v.Objects()

	w.Write(movedConfig(kept) + boundElsewhere).Plan("-refresh=false").Fails("needs a refresh")
	w.Converge().Silent().Changes("move rabbitmq_ttl_queue.q", "move rabbitmq_ttl_policy.p")
	// A later change of the queue's own bindings leaves the other alone too.
	w.Write(movedConfig(kept+`bindings = [{ exchange = "amq.fanout" }]`) + boundElsewhere).Apply().Silent()
	v.WantObjects(append(before, "binding amq.fanout --> q")...)
	v.WantMessages("q", "kept")
}

func TestAccMovedFromCyrilgdn(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, topology.Table{"x-message-ttl": topology.Int(60_000)})
	v.Bind("amq.topic", "k", "q")
	v.Publish("amq.topic", "k", "kept")
	policy := v.PutPolicy(topology.Policy{Name: "p", Pattern: "^q$", ApplyTo: topology.ApplyToAll, Definition: topology.Table{"max-length": topology.Int(5)}})
	before := v.Objects()

	// The CLI wants the old provider installed, and never calls it for a move. Ours stands in.
	old := "registry.terraform.io/cyrilgdn/rabbitmq"
	if acctest.IsTofu() {
		old = "registry.opentofu.org/cyrilgdn/rabbitmq"
	}
	w.WriteFile("cli.tfrc", regexp.MustCompile(`dev_overrides \{ \S+ = (".*?") \}`).ReplaceAllString(readFile(t, w.Dir, "cli.tfrc"),
		fmt.Sprintf("dev_overrides {\n %q = $1\n %q = $1\n }", acctest.Source, old)))
	entry := func(kind, name, block, content string) acctest.JSON {
		return acctest.JSON{"mode": "managed", "type": kind, "name": name, "provider": fmt.Sprintf("provider[%q]", old), "instances": []acctest.JSON{{
			"schema_version": 0, "attributes": acctest.JSON{"id": name + "@" + v.Name, "name": name, "vhost": v.Name, block: json.RawMessage(content)},
		}}}
	}
	state, err := json.Marshal(acctest.JSON{"version": 4, "serial": 1, "lineage": "moved", "resources": []acctest.JSON{
		entry("rabbitmq_queue", "q", "settings", `[{"arguments":null,"arguments_json":"{\"x-message-ttl\":60000}","auto_delete":false,"durable":true}]`),
		entry("rabbitmq_policy", "p", "policy", `[{"apply_to":"all","definition":{"max-length":"5"},"pattern":"^q$","priority":0}]`),
	}})
	must(t, err)
	w.WriteFile("terraform.tfstate", string(state))

	w.Write(movedConfig("")).Converge().Silent().Changes("move rabbitmq_ttl_queue.q", "move rabbitmq_ttl_policy.p")
	v.WantObjects(before...)
	v.WantPolicy(policy)
	v.WantMessages("q", "kept")
}
