package provider_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// start returns a vhost and a workspace for a parallel test.
func start(t *testing.T) (*acctest.Vhost, *acctest.Workspace) {
	t.Helper()
	t.Parallel()
	v := acctest.NewVhost(t)
	return v, acctest.NewWorkspace(v)
}

// ttlQueue writes a queue that is named as its resource.
func ttlQueue(name, body string) string {
	return fmt.Sprintf("resource \"rabbitmq_ttl_queue\" %q {\n vhost = local.vhost\n name = %[1]q\n%s\n}\n", name, body)
}

// route writes a route whose queue is named as its resource.
func route(name, body string) string {
	return fmt.Sprintf("resource \"rabbitmq_dead_letter_route\" %q {\n vhost = local.vhost\n queue = %[1]q\n%s\n}\n", name, body)
}

const (
	deadRoute = "exchange = \"dlx\"\n routing_key = \"dead\""
	toDead    = "\n dead_letter = rabbitmq_dead_letter_route.dead.target\n"
)

func TestAccMessageExpiresIntoTheDeadLetterQueue(t *testing.T) {
	v, w := start(t)
	w.Write(route("dead", deadRoute) + ttlQueue("orders", `message_ttl = "200ms"
		bindings = [{ exchange = "amq.topic", routing_key = "order.*" }]`+toDead))
	w.Converge().Silent()

	v.Publish("amq.topic", "order.new", "one")
	if d := v.WantMessages("dead", "one")[0]; d.Headers["x-last-death-reason"] != "expired" || d.RoutingKey != "dead" {
		t.Errorf("the dead letter has key %q and headers %v", d.RoutingKey, d.Headers)
	}
	w.Destroy().Silent()
	v.WantObjects()
}

func TestAccValuesReachTheBrokerAsThemselves(t *testing.T) {
	v, w := start(t)
	none := 3
	if v.Version.AtLeast(4, 0) {
		none = -1
	}
	w.Write(ttlQueue("zero", "type = \"quorum\"\n message_ttl = 0\n delivery_limit = 0") +
		ttlQueue("none", fmt.Sprintf("type = \"quorum\"\n delivery_limit = %d", none)) +
		ttlQueue("unset", `type = "quorum"`) +
		ttlQueue("empty", `dead_letter = { exchange = "amq.fanout", routing_key = "" }`) +
		ttlQueue("long", `message_ttl = "60d"
			max_priority = 5
			single_active_consumer = false
			max_length = 9007199254740993
			arguments = { "x-message-deduplication" = true, n = 5, s = "5", f = 1.5, nested = { list = [1, "a"] } }
			bindings = [{ exchange = "amq.headers", arguments = { "x-match" = "all", level = 5 } }, { exchange = "amq.direct", routing_key = 404 }]`) +
		`output "arguments" { value = jsondecode(rabbitmq_ttl_queue.long.declare_arguments) }`)
	declared, _ := w.Converge().Outputs["arguments"].Table()

	for name, want := range map[string]topology.Value{
		"zero": `{"x-delivery-limit":0,"x-message-ttl":0}`, "none": topology.Value(fmt.Sprintf(`{"x-delivery-limit":%d}`, none)), "unset": `{}`,
		"empty": `{"x-dead-letter-exchange":"amq.fanout","x-dead-letter-routing-key":""}`,
		"long": `{"f":1.5,"n":5,"nested":{"list":[1,"a"]},"s":"5","x-max-length":9007199254740993,"x-max-priority":5,` +
			`"x-message-deduplication":true,"x-message-ttl":5184000000,"x-single-active-consumer":false}`,
	} {
		if got := v.Queue(name).Arguments.Value(); got != want {
			t.Errorf("%s has arguments %s, want %s", name, got, want)
		}
	}

	arguments := amqp.Table{}
	for key, value := range declared {
		if n, ok := value.Int(); ok {
			arguments[key] = n
		} else if b, ok := value.Bool(); ok {
			arguments[key] = b
		} else if text, ok := value.Text(); ok {
			arguments[key] = text
		}
	}
	if _, err := v.Channel().QueueDeclare("long", true, false, false, false, arguments); err != nil {
		t.Errorf("redeclaring with declare_arguments: %v", err)
	}
	arguments["x-message-ttl"] = int64(5184000001)
	if _, err := v.Channel().QueueDeclare("long", true, false, false, false, arguments); err == nil {
		t.Error("the broker took another TTL as equivalent")
	}

	v.Send("amq.headers", "", amqp.Publishing{Body: []byte("number"), Headers: amqp.Table{"level": int32(5)}}, amqp.Publishing{Body: []byte("text"), Headers: amqp.Table{"level": "5"}})
	v.Publish("amq.direct", "404", "key")
	v.WantMessages("long", "number", "key")
}

func TestAccOtherSpellingsPlanNothing(t *testing.T) {
	_, w := start(t)
	w.Write(route("dead", deadRoute+"\n message_ttl = \"1d\"") + ttlQueue("bare", "") + ttlQueue("q", `message_ttl = "60s"
		expires = "1.5h"
		arguments = { team = "a" }
		bindings = [{ exchange = "amq.fanout" }, { exchange = "amq.direct", routing_key = "k" }]`)).Apply().OK()
	w.Write(route("dead", deadRoute+"\n message_ttl = \"24 H\"\n exchange_type = \"direct\"") + ttlQueue("bare", "bindings = []\n arguments = {}") +
		ttlQueue("q", `message_ttl = 60000
		expires = " 1H 30m"
		type = "classic"
		arguments = tomap({ team = "a" })
		bindings = toset([{ exchange = "amq.direct", routing_key = "k" }, { exchange = "amq.fanout", routing_key = "" }])`)).Plan().OK().Changes()
}

func TestAccTypeComesFromTheVhost(t *testing.T) {
	v, w := start(t)
	v.Create(acctest.JSON{"default_queue_type": "quorum"})
	w.Write(ttlQueue("q", `overflow = "reject-publish-dlx"
		dead_letter = { exchange = "amq.fanout" }`))
	w.Validate().Silent()
	w.Plan().Fails("reject-publish-dlx", `With type unset, queue "q" is a quorum queue`, "overflow =")

	w.Write(ttlQueue("q", "delivery_limit = 3") + ttlQueue("transient", "durable = false") + route("dead", deadRoute)).Converge()
	if got := []topology.QueueType{v.Queue("q").Type, v.Queue("dead").Type, v.Queue("transient").Type}; !slices.Equal(got, []topology.QueueType{"quorum", "quorum", "classic"}) {
		t.Errorf("the types are %v", got)
	}
	v.Create(acctest.JSON{"default_queue_type": "classic"})
	w.Plan().OK().Changes()

	w.Write(ttlQueue("other", "type = \"quorum\"\n delivery_limit = -1"))
	if plan := w.Plan(); v.Version.Before(4, 0) {
		plan.Fails("needs RabbitMQ 4.0", "delivery_limit = -1")
	} else {
		plan.OK()
	}
}

func TestAccBindingsChangeAndLeaveOthersAlone(t *testing.T) {
	v, w := start(t)
	bound := func(keys string) *acctest.Workspace {
		return w.Write(ttlQueue("q", `bindings = [for key in `+keys+` : { exchange = "amq.direct", routing_key = key }]`))
	}
	bound(`["a", ".", "..", "", "a b+%/~é"]`).Apply().OK()
	v.Bind("amq.direct", "foreign", "q")
	w.Plan().OK().Changes()
	bound(`["a", "b"]`).Converge().Changes("update rabbitmq_ttl_queue.q")
	v.WantObjects("queue q", "binding amq.direct -a-> q", "binding amq.direct -b-> q", "binding amq.direct -foreign-> q")

	v.API("DELETE", "bindings/%v/e/amq.direct/q/q/a", nil)
	w.Converge().Changes("update rabbitmq_ttl_queue.q")
	w.Write(ttlQueue("q", "")).Converge()
	v.WantObjects("queue q", "binding amq.direct -foreign-> q")

	w.Write(ttlQueue("q", "") + ttlQueue("r", `bindings = [{ exchange = "missing" }]`)).Apply().Fails(`Exchange "missing" does not exist`)
	v.WantObjects("queue q", "binding amq.direct -foreign-> q")
}

func TestAccImportLeavesUnlistedBindings(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	v.Bind("amq.direct", "ours", "q")
	v.Bind("amq.direct", "theirs", "q")
	w.Write(ttlQueue("q", `bindings = [{ exchange = "amq.direct", routing_key = "ours" }]`))
	w.Run("import", "rabbitmq_ttl_queue.q", importID(v, "q")).OK()
	w.Converge().Warns("keeps bindings that were imported", "theirs")
	w.Write(ttlQueue("q", "")).Converge()
	v.WantObjects("queue q", "binding amq.direct -theirs-> q")
}

func TestAccCreateNeverTakesOver(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	v.DeclareQueue("dead", topology.Classic, nil)
	w.Write(ttlQueue("q", "")+route("dead", deadRoute)).Apply().
		Fails(`"q" already exists`, fmt.Sprintf("%q", importID(v, "q"))).Fails(`"dead" already exists`, fmt.Sprintf("%q", importID(v, "dead")))
	v.WantObjects("queue q", "queue dead")

	w.Write(`resource "rabbitmq_ttl_queue" "twin" {
		count = 2
		vhost = local.vhost
		name  = "twin"
	}`).Apply().Fails(`"twin" already exists`)

	w.Write(ttlQueue("cbd", "lifecycle { create_before_destroy = true }")).Apply().OK()
	w.Apply("-replace=rabbitmq_ttl_queue.cbd").Fails(`"cbd" already exists`, "create_before_destroy")
	v.WantObjects("queue q", "queue dead", "queue cbd")
	w.Plan().OK().Changes()
}

func TestAccExpiry(t *testing.T) {
	v, w := start(t)
	applied := w.Write(ttlQueue("instant", "expires = 2") + ttlQueue("bound", "expires = 1\n bindings = [for k in range(40) : { exchange = \"amq.direct\", routing_key = k }]")).Apply()
	applied.Warns("A bare number is milliseconds", "expires = 2").Fails("expired before it could be bound", "a bare number is milliseconds")
	if applied.Has("error", "inconsistent") {
		t.Error(applied.Diagnostics)
	}

	// If reading renewed the lease, the queue would outlive these plans.
	w.Write(ttlQueue("q", `expires = "8s"`)).Apply().OK()
	v.Publish("", "q", "unread")
	acctest.Eventually(t, "the queue has expired", func() bool {
		return slices.Equal(w.Plan().OK().Planned, []string{"create rabbitmq_ttl_queue.q"})
	})
	w.Write(ttlQueue("q", `expires = "1h"`)).Converge()
}

func TestAccDestroyIsGuarded(t *testing.T) {
	v, w := start(t)
	config := func(name, body string) *acctest.Workspace {
		return w.Write(`resource "rabbitmq_ttl_queue" "q" {
			vhost    = local.vhost
			name     = %q
			bindings = [{ exchange = "amq.fanout" }]
			%s
		}`, name, body)
	}
	config("orders", "").Apply().OK()
	v.Publish("amq.fanout", "", acctest.Numbered("m", 1204)...)
	const refusal = `Queue "orders" still holds 1,204 messages`
	w.Destroy().Warns(refusal, "apply will refuse").Fails(refusal, "force_destroy = true")
	config("renamed", "force_destroy = true").Apply().Warns(refusal).Fails(refusal)
	config("orders", "").Run("taint", "rabbitmq_ttl_queue.q").OK()
	w.Apply().Fails(refusal)
	w.Run("untaint", "rabbitmq_ttl_queue.q").OK()
	v.Publish("amq.fanout", "", "still bound")
	v.AwaitReady("orders", 1205)

	config("orders", "force_destroy = true").Apply().OK()
	config("renamed", "").Apply().OK().Changes("replace rabbitmq_ttl_queue.q").Warns("force_destroy is set")
	v.WantObjects("queue renamed", "binding amq.fanout --> renamed")
}

func TestAccChangingATTLKeepsMessagesAndBindings(t *testing.T) {
	v, w := start(t)
	config := func(body string) *acctest.Workspace {
		return w.Write(ttlQueue("q", "bindings = [{ exchange = \"amq.fanout\" }]\n"+body))
	}
	config(`message_ttl = "1h"`).Apply().OK()
	v.API("PUT", "exchanges/%v/fleeting", acctest.JSON{"type": "topic", "auto_delete": true})
	v.Bind("fleeting", "#", "q")
	config(`message_ttl = "2h"`).Converge().Changes("update rabbitmq_ttl_queue.q").Warns("will be rebuilt", "2 bindings and 0 messages", "message_ttl =")

	backlog := acctest.Numbered("m", 30)
	v.Publish("fleeting", "a.b", backlog...)
	config(`message_ttl = "3h"`).Plan().Fails("holds 30 messages", "allow_rebuild = true", "rabbitmq_ttl_policy")
	config("max_length = 10\n allow_rebuild = true").Plan().Fails("max_length = 10 would drop")
	config("message_ttl = \"3h\"\n type = \"quorum\"\n allow_rebuild = true").Converge().Changes("update rabbitmq_ttl_queue.q").Warns("30 messages will be carried over", "TTL clocks restart")

	if q := v.Queue("q"); q.Type != topology.Quorum || q.Settings()[topology.MessageTTL] != topology.Int(3*3600_000) {
		t.Errorf("the queue is %+v", q)
	}
	v.WantObjects("queue q", "exchange fleeting", "binding fleeting -#-> q", "binding amq.fanout --> q")
	v.WantMessages("q", backlog...)
}

func importID(v *acctest.Vhost, name string) string {
	return tfkit.Key{Vhost: v.Name, Name: name}.ID()
}

func deleteQueue(v *acctest.Vhost, name string) {
	v.API("DELETE", "queues/%v/"+url.PathEscape(name), nil)
}

func TestAccAnUnknownNameThatTurnsOutTheSameCostsNoBinding(t *testing.T) {
	v, w := start(t)
	config := `resource "terraform_data" "name" {
		triggers_replace = %d
		input            = "q"
	}
	resource "rabbitmq_ttl_queue" "q" {
		vhost    = local.vhost
		name     = terraform_data.name.output
		bindings = [{ exchange = "amq.topic", routing_key = "ours" }]
	}`
	w.Write(config, 1).Apply().Silent()
	v.Bind("amq.topic", "theirs", "q")
	w.Write(config, 2).Plan("-out=saved").OK().Changes("replace terraform_data.name", "replace rabbitmq_ttl_queue.q")
	w.Apply("saved").OK()
	v.WantObjects("queue q", "binding amq.topic -ours-> q", "binding amq.topic -theirs-> q")
}
