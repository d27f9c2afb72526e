package provider_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// moduleTrials says how each module is tried with real messages, after its own tests.
var moduleTrials = map[string]struct {
	variables string
	try       func(t *testing.T, v *acctest.Vhost)
}{
	"order-timeout": {
		"name = \"due\"\n timeout = \"50ms\"\n bindings = [{ exchange = \"amq.topic\", routing_key = \"order.*\" }]",
		func(t *testing.T, v *acctest.Vhost) {
			v.Publish("amq.topic", "order.created", "one")
			if d := v.WantMessages("due", "one")[0]; d.RoutingKey != "order.created" {
				t.Errorf("it has key %q", d.RoutingKey)
			}
		},
	},
	"work-queue": {
		"name = \"work\"\n delays = [10, 20]",
		func(t *testing.T, v *acctest.Vhost) { failUntilParked(t, v, "work", 2, "work.parked") },
	},
	"bounded-buffer": {
		"name = \"buffer\"\n max_length = 2\n when_full = \"spill\"",
		func(_ *testing.T, v *acctest.Vhost) {
			v.Publish("", "buffer", "one", "two", "three")
			v.WantMessages("buffer.spill", "one")
			v.WantMessages("buffer", "two", "three")
		},
	},
	"fleet": {
		"exchange = \"shop\"\n services = { a = { topics = [\"a.*\"], retries = [10] }, b = { topics = [\"b.*\"], message_ttl = 10 } }",
		func(t *testing.T, v *acctest.Vhost) {
			failUntilParked(t, v, "a", 1, "a.parked")
			v.Publish("shop", "b.1", "late")
			v.WantMessages("b.dead", "late")
		},
	},
}

func TestAccModules(t *testing.T) {
	t.Parallel()
	root := filepath.Join(acctest.Root(), "examples", "modules")
	modules, err := os.ReadDir(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, module := range modules {
		t.Run(module.Name(), func(t *testing.T) {
			v, w := start(t)
			trial, ok := moduleTrials[module.Name()]
			if !ok {
				t.Fatal("the module has no entry in moduleTrials")
			}
			if err := os.Remove(filepath.Join(w.Dir, "versions.tf")); err != nil {
				t.Fatal(err)
			}
			if err := os.CopyFS(w.Dir, os.DirFS(filepath.Join(root, module.Name()))); err != nil {
				t.Fatal(err)
			}
			w.Env = []string{"TF_VAR_vhost=" + v.Name}
			if result := w.Run("test", "-no-color").OK(); strings.Contains(result.Output, " 0 passed") {
				t.Fatalf("no test ran: %s", result.Output)
			}
			v.WantObjects()

			w.WriteFile("terraform.tfvars", trial.variables+"\n")
			w.Apply().Silent()
			trial.try(t, v)
		})
	}
}
