package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func startQuery(t *testing.T) (*acctest.Vhost, *acctest.Workspace) {
	t.Helper()
	if acctest.IsTofu() {
		t.Skip("OpenTofu has no query command")
	}
	return start(t)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

// TestAccQueryAdoptsAVhost runs the guide's query file on a vhost with one object of each kind.
func TestAccQueryAdoptsAVhost(t *testing.T) {
	v, w := startQuery(t)
	text, n := topology.String, topology.Int
	acctest.NewWorkspace(v).Write(route("dead", deadRoute+"\n queue_type = \"quorum\"") + route("expired", "exchange = \"by reason\"\n reasons = [\"expired\"]") +
		ttlPolicy("named", "queues = [\"a|b\", \"orders\"]\n max_length = 9\n priority = 1") +
		ttlQueue("work", "dead_letter = rabbitmq_retry_ladder.l.target") +
		"resource \"rabbitmq_retry_ladder\" \"l\" {\n vhost = local.vhost\n name = \"l\"\n delays = [\"1s\"]\n}").Apply().OK()

	v.DeclareExchange("events", topology.Topic)
	v.DeclareExchange("their.dlx", topology.Direct)
	v.DeclareQueue("their.dead", topology.Classic, topology.Table{"x-message-ttl": n(604_800_000)})
	v.Bind("their.dlx", "", "their.dead")
	v.DeclareQueue("orders", topology.Classic, topology.Table{
		"x-message-ttl": n(90_000), "x-dead-letter-exchange": text("their.dlx"), "x-dead-letter-routing-key": text(""), "weight": n(5),
	})
	v.Bind("events", "order.*", "orders")
	v.API("POST", "bindings/%v/e/amq.headers/q/orders", acctest.JSON{"arguments": acctest.JSON{"level": 5}})
	v.DeclareQueue("订单 ${x}", topology.Quorum, nil)
	v.DeclareQueue("log", topology.Stream, nil)
	v.Bind("events", "#", "log")
	v.DeclareQueue("misspelt", topology.Classic, topology.Table{"x-mesage-ttl": n(5)})
	v.API("POST", "bindings/%v/e/amq.headers/e/events", acctest.JSON{"routing_key": "a/b", "arguments": acctest.JSON{"level": 5}})
	v.PutPolicy(topology.Policy{Name: "everything", Priority: -1, ApplyTo: topology.ApplyToAll, Definition: topology.Table{"max-length-bytes": n(1 << 30)}})
	v.PutPolicy(topology.Policy{Name: "alternate", Pattern: "^events$", ApplyTo: topology.ApplyToExchanges, Definition: topology.Table{"alternate-exchange": text("amq.fanout")}})
	v.PutPolicy(topology.Policy{Name: "cap", Operator: true, Pattern: "^none$", Definition: topology.Table{"max-length": n(5)}})
	ch := v.Channel()
	_, err := ch.QueueDeclare("reply", false, true, true, false, nil)
	must(t, err)
	must(t, ch.QueueBind("reply", "reply", "events", false, nil))
	v.Publish("events", "order.new", "kept")
	before := v.Objects()

	query := readFile(t, acctest.Root(), "examples/guides/adopting-a-broker/adopt.tfquery.hcl")
	w.WriteFile("adopt.tfquery.hcl", strings.Replace(query, `default = "/"`, "default = "+acctest.Quote(v.Name), 1))
	w.Run("query", "-json", "-generate-config-out=generated.tf").OK().
		Warns(`"reply"`, "exclusive").Warns(`"l.parked"`, "rabbitmq_retry_ladder").Warns(`"log", "misspelt"`, "rabbitmq_queue").Warns(`"alternate"`, "rabbitmq_policy")

	generated := readFile(t, w.Dir, "generated.tf")
	for _, pattern := range []string{`message_ttl += "1m30s"`, `message_ttl += "7d"`, `queues += \["a\|b", "orders"\]`, `reasons += \["expired"\]`} {
		if !regexp.MustCompile(pattern).MatchString(generated) {
			t.Errorf("no %s in:\n%s", pattern, generated)
		}
	}
	var want []string
	for kind, count := range map[string]int{
		"ttl_queue": 3, "dead_letter_route": 3, "ttl_policy": 2, "queue": 2, "exchange": 2, "binding": 2, "policy": 1, "operator_policy": 1,
	} {
		for i := range count {
			want = append(want, fmt.Sprintf("import rabbitmq_%s.%[1]s_%d", kind, i))
		}
	}
	w.Converge().Changes(want...)
	v.WantObjects(before...)
	v.WantMessages("orders", "kept")
}

func TestAccQuerySaysWhatItCannotList(t *testing.T) {
	v, w := startQuery(t)
	v.DeclareQueue("a", topology.Classic, nil)
	v.DeclareQueue("b", topology.Classic, nil)
	block := "list \"rabbitmq_ttl_queue\" \"q\" {\n provider = rabbitmq\n limit = 1\n config { vhost = %s }\n}"
	w.WriteFile("q.tfquery.hcl", fmt.Sprintf(block, acctest.Quote(v.Name)))
	w.Run("query", "-json").OK().Warns("cut short", "limit = 2")
	w.WriteFile("q.tfquery.hcl", fmt.Sprintf(block, acctest.Quote(v.Name+" not")))
	w.Run("query", "-json").Fails("does not exist")
}
