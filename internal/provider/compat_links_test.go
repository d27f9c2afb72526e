package provider_test

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestAccShovelAndFederationMoveMessages(t *testing.T) {
	v, w := start(t)
	up := acctest.NewVhost(t)
	up.DeclareQueue("outbox", topology.Classic, nil)
	up.DeclareExchange("news", topology.Fanout)
	v.DeclareExchange("news", topology.Fanout)
	v.DeclareQueue("reader", topology.Classic, nil)
	v.Bind("news", "", "reader")
	upstream := acctest.Quote(up.AMQPEndpoint.String() + "/" + url.PathEscape(up.Name))
	config := func(priority int) string {
		return plain("shovel", "s", fmt.Sprintf(`info {
				source_uri                     = %s
				source_queue                   = "outbox"
				destination_uri                = %s
				destination_queue              = "inbox"
				destination_queue_arguments    = { x-max-length = 10 }
				destination_publish_properties = { priority = %d, app_id = 7 }
			}`, upstream, localURI, priority)) +
			plain("federation_upstream", "up", "definition {\n uri = "+upstream+"\n message_ttl = 2592000000\n}") +
			plain("policy", "federate", `policy {
				pattern    = "^news$"
				priority   = 0
				apply_to   = "exchanges"
				definition = { federation-upstream = rabbitmq_federation_upstream.up.name }
			}`)
	}
	for _, priority := range []int{1, 2} {
		w.Write(config(priority)).Converge().Silent()
		acctest.Eventually(t, "the shovel moves a message with its new settings", func() bool {
			up.Publish("", "outbox", "shovelled")
			return slices.Contains(v.Objects(), "queue inbox") && slices.ContainsFunc(v.Drain("inbox"), func(d amqp.Delivery) bool {
				return string(d.Body) == "shovelled" && int(d.Priority) == priority && d.AppId == "7"
			})
		})
	}
	acctest.Eventually(t, "the federation link carries a message", func() bool {
		up.Publish("news", "", "federated")
		return slices.Contains(acctest.Bodies(v.Drain("reader")), "federated")
	})
	w.Destroy().OK()
	if left := strings.TrimSpace(string(v.API("GET", "parameters/shovel/%v", nil))); left != "[]" {
		t.Errorf("the vhost still has %s", left)
	}
}

func TestAccSecretsStayOutOfPlansErrorsAndLogs(t *testing.T) {
	v, w := start(t)
	name := "tf-test-" + strings.ToLower(rand.Text()[:10])
	v.DeleteAfterTest("users/" + name)
	log := filepath.Join(t.TempDir(), "log")
	w.Env = []string{"TF_LOG_PROVIDER=trace", "TF_LOG_PATH=" + log}
	links := func(label, uri string) string {
		return plain("federation_upstream", label, fmt.Sprintf("definition { uri = %q }", uri)) +
			plain("shovel", label, fmt.Sprintf("info {\n source_uri = %q\n source_queue = \"q\"\n destination_uri = %s\n}", uri, localURI))
	}
	host := v.AMQPEndpoint.Host
	invalid := w.Write(links("scheme", "http://u:hunter2@"+host)).Run("plan", "-no-color")
	refused := w.Write(links("port", "amqp://u:hunter2@"+host+"x/%zz")+links("query", "amqp://u:hunter2@"+host+"/v?heartbeat=hunter2")+
		fmt.Sprintf("resource \"rabbitmq_user\" \"u\" {\n name = %q\n password = \"hunter2\"\n}", name)).Run("apply", "-auto-approve", "-no-color")
	if !strings.Contains(invalid.Output, "must start with amqp://") || strings.Count(refused.Output, "Error: Cannot create") != 4 || !strings.Contains(refused.Output, "withheld") {
		t.Errorf("want refusals, got:\n%s\n%s", invalid.Output, refused.Output)
	}
	logged, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(invalid.Output + refused.Output + string(logged)) {
		if strings.Contains(line, "hunter2") || strings.Contains(line, "104,117,110") {
			t.Errorf("a secret is in: %s", line)
		}
	}
}
