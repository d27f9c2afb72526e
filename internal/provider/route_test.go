package provider_test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestAccRoutesShareAnExchange(t *testing.T) {
	v, w := start(t)
	v.DeclareExchange("theirs", topology.Direct)
	routes := func(n int) *acctest.Workspace {
		return w.Write(`resource "rabbitmq_dead_letter_route" "r" {
			count       = %d
			vhost       = local.vhost
			exchange    = count.index < 10 ? "ours" : "theirs"
			queue       = "dead${count.index}"
			routing_key = count.index
		}`, n)
	}
	routes(12).Converge().Silent()
	routes(1).Converge()
	v.WantObjects("exchange ours", "exchange theirs", "queue dead0", "binding ours -0-> dead0")
	routes(10).Apply().OK()
	w.Destroy().Silent()
	v.WantObjects("exchange theirs")
}

func TestAccRoutesThatWouldMisrouteAreRefused(t *testing.T) {
	v, w := start(t)
	fanout := func(name string) string {
		return route(name, fmt.Sprintf("exchange = \"dlx\"\n exchange_type = \"fanout\"\n routing_key = %q", name))
	}
	w.Write(fanout("a")+fanout("b")).Plan().Fails("share fanout exchange", "copied into both")
	w.Write(route("a", `exchange = "dlx"`) + route("b", deadRoute)).Plan().Fails("disagree on the type")

	// Another configuration's route is seen only on the broker.
	w.Write(fanout("a")).Apply().OK()
	other := acctest.NewWorkspace(v)
	other.Write(fanout("b")).Apply().Fails("share fanout exchange")
	other.Write(route("b", deadRoute)).Apply().Warns("is a fanout exchange, not direct").Fails(`exchange_type = "fanout"`)
	v.WantObjects("exchange dlx", "queue a", "binding dlx -a-> a")
}

func TestAccRouteHealsDrift(t *testing.T) {
	v, w := start(t)
	w.Write(route("dead", deadRoute) + ttlQueue("q", `message_ttl = 0`+toDead)).Apply().OK()
	whole := v.Objects()
	for _, path := range []string{"bindings/%v/e/dlx/q/dead/dead", "exchanges/%v/dlx", "queues/%v/dead"} {
		v.API("DELETE", path, nil)
		w.Converge().Changes("update rabbitmq_dead_letter_route.dead")
		v.WantObjects(whole...)
	}
	v.API("DELETE", "vhosts/%v", nil)
	w.Plan().OK().Changes("create rabbitmq_dead_letter_route.dead", "create rabbitmq_ttl_queue.q")
	w.Apply().Fails("vhost", "not found")
	v.Create(nil)
	w.Converge()
	v.Publish("", "q", "m")
	v.WantMessages("dead", "m")
}

func TestAccRouteStaysWhileQueuesUseIt(t *testing.T) {
	v, w := start(t)
	w.Write(route("dead", deadRoute) + route("spare", "exchange = \"dlx\"\n routing_key = \"spare\"")).Apply().OK()
	v.DeclareQueue("app", topology.Classic, topology.Table{"x-dead-letter-exchange": topology.String("dlx"), "x-dead-letter-routing-key": topology.String("dead")})
	w.Destroy().Warns(`dead-letter into "dead"`, `"app"`).Fails(`dead-letter into "dead"`, `"app"`)
	v.WantObjects("queue app", "exchange dlx", "queue dead", "binding dlx -dead-> dead")

	// The same by a policy, through two exchanges in front of the route.
	deleteQueue(v, "app")
	v.DeclareQueue("app", topology.Classic, nil)
	v.DeclareExchange("middle", topology.Fanout)
	v.API("PUT", "exchanges/%v/front", acctest.JSON{"type": "direct", "arguments": acctest.JSON{"alternate-exchange": "middle"}})
	v.API("POST", "bindings/%v/e/middle/e/dlx", acctest.JSON{})
	v.API("PUT", "policies/%v/p", acctest.JSON{"pattern": "^app$", "definition": acctest.JSON{"dead-letter-exchange": "front", "dead-letter-routing-key": "dead"}})
	w.Destroy().Fails(`dead-letter into "dead"`, `"app"`)

	v.API("DELETE", "policies/%v/p", nil)
	v.Publish("dlx", "dead", "m")
	w.Destroy().Fails(`"dead" still holds 1 message`)
	v.Drain("dead")
	w.Destroy().OK()
	v.WantObjects("queue app", "exchange front", "exchange middle", "exchange dlx", "binding middle --> dlx")
}

func TestAccRouteQueueIsRenamedBeforeItIsDestroyed(t *testing.T) {
	v, w := start(t)
	named := func(queue, lifecycle string) *acctest.Workspace {
		return w.Write(`resource "rabbitmq_dead_letter_route" "dead" {
			vhost = local.vhost
			queue = %q
			%s
			lifecycle { %s }
		}
		%s`, queue, deadRoute, lifecycle, ttlQueue("q", toDead))
	}
	named("old", "").Apply().OK()
	named("new", "").Apply().Fails(`dead-letter into "old"`, "create_before_destroy")
	named("new", "create_before_destroy = true").Converge()
	v.WantObjects("queue q", "queue new", "exchange dlx", "binding dlx -dead-> new")
}

func TestAccRouteChangesMakeBeforeBreak(t *testing.T) {
	v, w := start(t)
	config := func(body string) *acctest.Workspace {
		return w.Write(route("dead", body) + ttlQueue("q", "message_ttl = 20\n allow_rebuild = true\n bindings = [{ exchange = \"amq.fanout\" }]"+toDead))
	}
	config(deadRoute).Apply().OK()
	stop := v.KeepPublishing("amq.fanout", "", 10*time.Millisecond)
	defer stop()
	config(deadRoute+"\n exchange_type = \"topic\"").Plan().Fails("cannot change from direct to topic", "Pick a new name")

	base := []string{"queue q", "queue dead", "binding amq.fanout --> q"}
	config("exchange = \"dlx\"\n routing_key = \"gone\"").Apply().OK().Warns("keeps its old path").
		Changes("update rabbitmq_dead_letter_route.dead", "update rabbitmq_ttl_queue.q")
	v.WantObjects(append(base, "exchange dlx", "binding dlx -dead-> dead", "binding dlx -gone-> dead")...)

	// A queue outside Terraform keeps the second path alive.
	v.DeclareQueue("app", topology.Classic, topology.Table{"x-dead-letter-exchange": topology.String("dlx"), "x-dead-letter-routing-key": topology.String("gone")})
	config(`exchange = "next"`).Converge()
	v.WantObjects(append(base, "queue app", "exchange dlx", "binding dlx -gone-> dead", "exchange next", "binding next --> dead")...)
	deleteQueue(v, "app")
	w.Converge().Changes("update rabbitmq_dead_letter_route.dead")
	v.WantObjects(append(base, "exchange next", "binding next --> dead")...)

	confirmed := stop()
	v.Publish("amq.fanout", "", "last")
	var dead []amqp.Delivery
	acctest.Eventually(t, "the last message is dead", func() bool {
		dead = append(dead, v.Drain("dead")...)
		return len(dead) > 0 && string(dead[len(dead)-1].Body) == "last"
	})
	v.WantAll(dead, confirmed)
}

func TestAccRouteQueueIsRebuiltAndSurvivesPeeking(t *testing.T) {
	v, w := start(t)
	w.Write(route("dead", `exchange = "dlx"`)).Apply().OK()
	v.Publish("dlx", "", "a", "b")
	w.Write(route("dead", "exchange = \"dlx\"\n queue_type = \"quorum\"")).Plan().Fails("holds 2 messages", "allow_rebuild")
	// No queue uses the exchange, so its type can change too.
	w.Write(route("dead", deadRoute+"\n queue_type = \"quorum\"\n max_length = 100\n allow_rebuild = true")).Converge().Warns("will be rebuilt")
	v.WantObjects("queue dead", "exchange dlx", "binding dlx -dead-> dead")
	for range 25 {
		v.API("POST", "queues/%v/dead/get", acctest.JSON{"count": 2, "ackmode": "ack_requeue_true", "encoding": "auto"})
	}
	v.AwaitReady("dead", 2)
	v.WantAll(v.Drain("dead"), []string{"a", "b"})
}

func TestAccRoutesSortByReason(t *testing.T) {
	v, w := start(t)
	config := func(late, failed string) *acctest.Workspace {
		return w.Write(route("late", "exchange = \"dlx\"\n reasons = "+late) +
			route("dead", "exchange = rabbitmq_dead_letter_route.late.exchange\n reasons = "+failed) +
			ttlQueue("q", "type = \"quorum\"\n max_length = 1\n delivery_limit = 0"+toDead))
	}
	config(`["expired", "maxlen"]`, `["rejected", "delivery_limit"]`).Converge().Silent()
	v.Send("", "q", amqp.Publishing{Body: []byte("expired"), Expiration: "1"})
	v.WantMessages("late", "expired")
	v.Publish("", "q", "maxlen", "rejected")
	v.WantMessages("late", "maxlen")
	must(t, v.Hold("q").Reject(false))
	v.Publish("", "q", "delivery_limit")
	must(t, v.Hold("q").Reject(true))
	v.WantMessages("dead", "rejected", "delivery_limit")

	config(`["expired"]`, `["rejected", "delivery_limit", "maxlen"]`).Apply().OK()
	w.Converge().Changes("update rabbitmq_dead_letter_route.late")
	v.Publish("", "q", "maxlen", "stays")
	v.WantMessages("dead", "maxlen")
	v.WantMessages("late")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAccRouteIsRetiredInTwoApplies(t *testing.T) {
	v, w := start(t)
	w.Write(route("dead", deadRoute) + ttlQueue("q", toDead)).Apply().Silent()
	w.Write(ttlQueue("q", "")).Apply().Warns(`dead-letter into "dead"`).Fails(`dead-letter into "dead"`, "with the route still in the configuration")
	w.Write(route("dead", deadRoute) + ttlQueue("q", "")).Apply().OK()
	w.Write(ttlQueue("q", "")).Apply().Silent()
	v.WantObjects("queue q")
}
