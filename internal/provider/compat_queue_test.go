package provider_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// plain writes a resource in the test's vhost that is named as its label.
func plain(kind, name, body string) string {
	return fmt.Sprintf("resource \"rabbitmq_%s\" %q {\n vhost = local.vhost\n name = %[2]q\n%s\n}\n", kind, name, body)
}

func plainQueue(name, settings, rest string) string {
	return plain("queue", name, "settings {\n durable = true\n"+settings+"\n}\n"+rest)
}

func plainExchange(settings string) string {
	return plain("exchange", "x", "settings {\n"+settings+"\n}")
}

func plainBinding(label, source, queue, rest string) string {
	return fmt.Sprintf("resource \"rabbitmq_binding\" %q {\n vhost = local.vhost\n source = %q\n destination = %q\n destination_type = \"queue\"\n%s\n}\n", label, source, queue, rest)
}

func plainPolicy(kind, name, pattern, definition string) string {
	return plain(kind, name, fmt.Sprintf("policy {\n pattern = %q\n priority = 1\n apply_to = \"queues\"\n definition = %s\n}", pattern, definition))
}

func TestAccPlainValuesGetTheBrokersTypes(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("dead", topology.Classic, nil)
	v.Bind("amq.direct", "404", "dead")
	config := plainQueue("q", `arguments = { x-message-ttl = 100, x-single-active-consumer = true, note = 5 }`, "") +
		plainPolicy("policy", "p", "^q$", `{ dead-letter-exchange = "amq.direct", dead-letter-routing-key = "404", max-length = "10" }`) +
		plainBinding("by_number", "amq.headers", "${rabbitmq_queue.q.name}", "count = 2\n arguments_json = jsonencode({ n = count.index })")
	w.Write(config).Converge().Silent()
	if got := v.Queue("q").Arguments.Value(); got != `{"note":"5","x-message-ttl":100,"x-single-active-consumer":true}` {
		t.Errorf("the queue's arguments are %s", got)
	}
	for n, body := range []string{"zero", "one", "unbound"} {
		v.Send("amq.headers", "", amqp.Publishing{Body: []byte(body), Headers: amqp.Table{"n": int64(n)}})
	}
	v.WantMessages("dead", "zero", "one")

	w.Write(strings.NewReplacer("x-message-ttl = 100", `x-message-ttl = "0.1s", x-queue-type = "classic"`, `"10"`, `" 10"`).Replace(config)).Plan().Silent().Changes()
}

func TestAccPlainTypesWarnWhereTheBrokerAccepts(t *testing.T) {
	_, w := start(t)
	w.Write(plainQueue("q", `arguments = { x-mesage-ttl = 5, x-dead-letter-exchange = "missing" }`, "") +
		plainExchange(`arguments = { x-alternate-exchange = "amq.fanout" }`) +
		`data "rabbitmq_vhost" "none" { name = "${local.vhost}-none" }
		output "absent" { value = data.rabbitmq_vhost.none.id == null }`)
	r := w.Converge().Warns("Misspelt queue argument").Warns("dead-letter path", "missing").Warns("Misspelt exchange argument").Warns("There is no vhost")
	if r.Outputs["absent"] != "true" {
		t.Error("a missing vhost has an ID")
	}

	w.Write(plainQueue("q", `arguments = { x-message-ttl = "soon" }`, "") + plainQueue("j", `arguments_json = "[1]"`, "") +
		plainQueue("t", `arguments = { x-queue-type = "Quorum" }`, "") + plain("queue", "bare", "") + plainExchange(`type = "Topic"`) +
		plainPolicy("policy", "p", "", `{ message-ttl = 10000000000000 }`) + plainPolicy("operator_policy", "o", "", `{ dead-letter-exchange = "x" }`) +
		plainBinding("b", "", "q", "")).
		Validate().Fails("Invalid x-message-ttl").Fails("Invalid arguments_json").Fails(`Did you mean "quorum"`).Fails("settings").Fails(`Did you mean "topic"`).
		Fails("beyond ten years").Fails("operator policy does not take").Fails("default exchange")
}

func TestAccPlainQueueIsRebuiltAndGuarded(t *testing.T) {
	v, w := start(t)
	config := func(ttl, rest string) string {
		return plainQueue("q", `arguments = { x-message-ttl = "`+ttl+`" }`, rest) + plainBinding("b", "amq.direct", "${rabbitmq_queue.q.name}", `routing_key = "."`) +
			plainPolicy("policy", "p", "^q$", `{ max-length = 100 }`)
	}
	w.Write(config("1h", "")).Converge()
	v.Publish("amq.direct", ".", "one", "two")
	w.Write(config("2h", "")).Plan().Fails("holds 2 messages", "allow_rebuild")
	w.Write(strings.Replace(config("1h", ""), "= 100", "= 1", 1)).Apply().Fails("max-length")
	w.Write(config("2h", "allow_rebuild = true")).Converge().Changes("update rabbitmq_queue.q").Warns("will be rebuilt")
	if got := v.Queue("q").Arguments["x-message-ttl"]; got != "7200000" {
		t.Errorf("the TTL is %s", got)
	}
	v.Publish("amq.direct", ".", "three")
	w.Destroy().Fails("still holds 3 messages")
	v.WantMessages("q", "one", "two", "three")
	w.Destroy().OK()
	v.WantObjects()
}

func TestAccQueuesThatCannotBeRebuiltKeepTheirBindings(t *testing.T) {
	v, w := start(t)
	config := func(limit int, rest string) string {
		return plainQueue("auto", fmt.Sprintf("auto_delete = true\n arguments = { x-max-length = %d }", limit), rest) +
			plainQueue("stream", fmt.Sprintf(`arguments = { x-queue-type = "stream", x-max-age = "%dD" }`, limit), "force_destroy = true")
	}
	w.Write(config(5, "")).Apply().Silent()
	v.Bind("amq.fanout", "", "auto")
	v.Bind("amq.direct", "s", "stream")
	v.Publish("amq.fanout", "", "kept")
	w.Write(config(6, "")).Apply().Warns("deleted and declared anew").Fails(`"auto" still holds 1 message`)
	v.WantMessages("auto", "kept")
	w.Converge().Changes("update rabbitmq_queue.auto")
	if auto, stream := v.Queue("auto"), v.Queue("stream"); !auto.AutoDelete || auto.Arguments["x-max-length"] != "6" || !stream.Arguments["x-max-age"].Is("6D") {
		t.Errorf("the queues are %v and %v", auto, stream)
	}
	v.WantObjects("queue auto", "queue stream", "binding amq.fanout --> auto", "binding amq.direct -s-> stream")
}

func TestAccChangedExchangeKeepsItsBindings(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	config := func(settings string) string {
		return plainExchange("auto_delete = true\n"+settings) + plainBinding("b", "${rabbitmq_exchange.x.name}", "q", `routing_key = "a.*"`)
	}
	w.Write(config(`type = "direct"`)).Apply().Silent()
	v.Bind("x", "elsewhere", "q")
	v.API("POST", "bindings/%v/e/amq.fanout/e/x", acctest.JSON{})
	objects := v.Objects()

	stop := v.KeepPublishing("x", "elsewhere", 5*time.Millisecond)
	w.Write(config(`type = "topic"`)).Apply().Fails("is being published to")
	sent := stop()
	v.WantAll(v.Drain("q"), sent)
	v.WantObjects(objects...)

	// What comes through another exchange can go round the change.
	stop = v.KeepPublishing("amq.fanout", "elsewhere", time.Millisecond)
	w.Converge().Changes("update rabbitmq_exchange.x").Warns("will be declared anew")
	sent = stop()
	v.WantAll(v.Drain("q"), sent)
	v.WantObjects(objects...)
	v.Publish("x", "a.b", "by topic")
	v.WantMessages("q", "by topic")

	v.DeclareQueue("dying", topology.Classic, topology.Table{"x-dead-letter-exchange": `"x"`})
	v.Publish("", "dying", "waits")
	w.Write(config(`type = "fanout"`)).Apply().Fails("gets dead letters", `"dying"`)
}

func TestAccUnfinishedExchangeChangeIsCompleted(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	w.Write(plainExchange("") + plainBinding("b", "${rabbitmq_exchange.x.name}", "q", `routing_key = "k"`)).Apply().Silent()
	objects := v.Objects()
	// This is what a process leaves that is killed just after it has deleted the exchange.
	v.API("PUT", "exchanges/%v/x.exchange.tf-rebuild", acctest.JSON{"type": "direct", "arguments": acctest.JSON{"x-terraform-rebuild-of": "x"}})
	v.Bind("x.exchange.tf-rebuild", "k", "q")
	v.API("DELETE", "exchanges/%v/x", nil)

	w.Converge().Changes("update rabbitmq_exchange.x")
	v.WantObjects(objects...)
}

func TestAccDestroySparesTheDeadLetterPathOfQueuedMessages(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("dead", topology.Classic, nil)
	v.DeclareQueue("copy", topology.Classic, nil)
	config := plainExchange(`type = "fanout"`) + plainQueue("q", `arguments = { x-dead-letter-exchange = rabbitmq_exchange.x.name }`, "")
	binding := func(queue, rest string) string {
		return plainBinding(queue, "${rabbitmq_exchange.x.name}", queue, rest)
	}
	w.Write(config + binding("dead", "") + binding("copy", "")).Apply().OK()
	v.Publish("", "q", "waits")
	// One of the two bindings is path enough.
	w.Destroy().Fails("still holds 1 message").Fails("dead-letter path that is in use", `"q"`)
	if err := v.Hold("q").Reject(false); err != nil {
		t.Fatal(err)
	}
	acctest.Eventually(t, "the dead letter has arrived", func() bool { return v.Ready("dead")+v.Ready("copy") == 1 })

	v.Publish("", "q", "waits")
	v.Bind("x", "made elsewhere", "dead")
	err := tfkit.NewSession(v.Config()).Change.RemoveExchange(t.Context(), v.Name, "x", false, false)
	if err == nil || !strings.Contains(err.Error(), "dead-letter path that is in use") {
		t.Errorf("got %v, want a refusal", err)
	}
	v.Drain("q")
	w.Destroy().OK()
	v.WantObjects("queue dead", "queue copy")
}

func TestAccShiftedBindingsLoseNothing(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	config := func(keys string) string {
		return "locals { keys = " + keys + " }\n" + plainBinding("b", "amq.direct", "q", "count = length(local.keys)\n routing_key = local.keys[count.index]")
	}
	w.Write(config(`["a", "b", "c"]`)).Apply().Silent()
	stop := v.KeepPublishing("amq.direct", "b", time.Millisecond)
	w.Write(config(`["c", "a", "b"]`)).Apply().OK()
	w.Write(config(`["c", "b", "d"]`)).Converge()
	sent := stop()
	v.WantAll(v.Drain("q"), sent)
	v.WantObjects("queue q", "binding amq.direct -b-> q", "binding amq.direct -c-> q", "binding amq.direct -d-> q")
}

func TestAccAPlainQueueWithAnUnknownNameCostsNoBinding(t *testing.T) {
	v, w := start(t)
	config := `resource "terraform_data" "name" {
		triggers_replace = %d
		input            = "q"
	}
	resource "rabbitmq_queue" "q" {
		vhost = local.vhost
		name  = terraform_data.name.output
		settings { durable = true }
	}` + "\n" + plainBinding("ours", "amq.topic", "${rabbitmq_queue.q.name}", `routing_key = "ours"`)
	w.Write(config, 1).Apply().Silent()
	v.Bind("amq.topic", "theirs", "q")
	w.Write(config, 2).Converge().Silent()
	v.WantObjects("queue q", "binding amq.topic -ours-> q", "binding amq.topic -theirs-> q")
}
