package provider_test

import (
	"fmt"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// ttlPolicy writes a policy that is named as its resource.
func ttlPolicy(name, body string) string {
	return fmt.Sprintf("resource \"rabbitmq_ttl_policy\" %q {\n vhost = local.vhost\n name = %[1]q\n%s\n}\n", name, body)
}

func TestAccPolicyChangesAQueueUnderItsConsumer(t *testing.T) {
	v, w := start(t)
	const odd = `jobs (1)|*.订单`
	v.DeclareQueue(odd, topology.Classic, nil)
	v.DeclareQueue("jobs (1)", topology.Classic, nil)
	config := func(more string) *acctest.Workspace {
		return w.Write(route("dead", deadRoute) + ttlPolicy("p", fmt.Sprintf("queues = [%q, \"not yet\"]\n%s", odd, more)))
	}
	config(`message_ttl = "1h"` + toDead).Converge().Silent()
	v.Publish("", odd, "held")
	held := v.Hold(odd)
	config(`message_ttl = "60 M"` + toDead).Plan().Silent().Changes()
	config(`message_ttl = 50` + toDead).Converge().Silent().Changes("update rabbitmq_ttl_policy.p")
	v.Publish("", "jobs (1)", "stays")
	v.Publish("", odd, "expires")
	v.WantMessages("dead", "expires")
	v.WantMessages("jobs (1)", "stays")

	config(`message_ttl = 50`).Plan().Fails("would drop 1 message", "nowhere to go", "jobs (1)|*.订单")
	config(`message_ttl = 50`+toDead).Destroy().Warns("apply will refuse").Fails(`Destroying policy "p" would drop 1 message`, "apply force_destroy = true first")
	must(t, held.Nack(false, true))
	config("message_ttl = 50\n force_destroy = true" + toDead).Apply().Silent()
	w.Destroy().OK().Warns("force_destroy is set")
	v.WantMessages(odd, "held")
	v.WantObjects("queue "+odd, "queue jobs (1)")
}

func TestAccPolicyIsRefusedAtValidate(t *testing.T) {
	_, w := start(t)
	cases := map[string]string{
		"queues = [\"q\"]\n message_ttl = \"4000d\"": "beyond ten years",
		`queues = ["q"]`:                                                          "sets nothing",
		`message_ttl = 1`:                                                         "Set queues to a list",
		"queues = []\n message_ttl = 1":                                           "queues is empty",
		"queues = [\"\"]\n max_length = 1":                                        "The name is empty",
		"queues = [\"q\"]\n pattern = \"q\"\n max_length = 1":                     "Both queues and pattern",
		"pattern = \"*.orders\"\n max_length = 1":                                 "cannot be read",
		"pattern = \"q\"\n apply_to = \"classic_queues\"\n delivery_limit = 1":    "skip the whole policy",
		"pattern = \"q\"\n apply_to = \"Quorum Queues\"\n max_length = 1":         `Did you mean "quorum_queues"`,
		"pattern = \"q\"\n dead_letter_strategy = \"at-least-once\"":              "needs overflow reject-publish",
		"queues = [for i in range(1000) : format(\"%040d\", i)]\n max_length = 1": "about 783 of these 1000",
	}
	config, wants := "", map[string]string{}
	for body, phrase := range cases {
		name := fmt.Sprint("p", len(wants))
		config, wants[name] = config+ttlPolicy(name, body), phrase
	}
	result := w.Write(config).Validate()
	for name, phrase := range wants {
		result.Fails(phrase, fmt.Sprintf("%q", name))
	}
}

func TestAccPolicyIsRefusedAtPlan(t *testing.T) {
	v, w := start(t)
	for _, name := range []string{"higher", "equal", "lower", "classic", "full"} {
		v.DeclareQueue(name, topology.Classic, nil)
	}
	v.DeclareQueue("quorum", topology.Quorum, nil)
	v.Publish("", "full", "a", "b")
	for name, priority := range map[string]int64{"higher": 1, "equal": 0, "lower": -1} {
		v.PutPolicy(topology.Policy{Name: "their " + name, Pattern: name, Priority: priority, Definition: topology.Table{"max-length": topology.Int(9)}})
	}
	before := v.Objects()
	overlapping := func(more string) string {
		return ttlPolicy("loses", "queues = [\"higher\"]\n message_ttl = 5"+more) + ttlPolicy("takes", "queues = [\"lower\"]\n message_ttl = 5"+more)
	}
	w.Write(overlapping("")+
		ttlPolicy("ties", "queues = [\"equal\"]\n message_ttl = 5\n allow_overlap = true")+
		ttlPolicy("skips", "pattern = \"^classic\"\n delivery_limit = 5")+
		ttlPolicy("misses", "queues = [\"classic\"]\n apply_to = \"quorum_queues\"\n message_ttl = 5")+
		ttlPolicy("mode", "queues = [\"quorum\"]\n overflow = \"reject-publish-dlx\"\n dead_letter = { exchange = \"amq.fanout\" }")+
		ttlPolicy("drops", "queues = [\"full\"]\n max_length = 1")+
		ttlQueue("new", `type = "classic"`)+ttlPolicy("planned", "queues = [rabbitmq_ttl_queue.new.name]\n delivery_limit = 5")).Apply().
		Fails(`"loses" loses to policy "their higher"`, "message-ttl", `1 queue: "higher"`, "allow_overlap").
		Fails(`"takes" takes settings away from policy "their lower"`, "max-length").
		Fails(`"ties" ties with policy "their equal"`).
		Fails(`"skips" skips classic queues`, "delivery_limit = 5").
		Fails(`"misses" skips classic queues`, "apply_to =").
		Fails("do not support reject-publish-dlx", `"quorum"`).
		Fails(`"drops" would drop 1 message`, "max_length = 1").
		Fails(`"planned" skips classic queues`, `"new"`)
	v.WantObjects(before...)

	w.Write(overlapping("\n allow_overlap = true")).Converge().Silent()
}

func TestAccPolicyIsCheckedAgainAtApply(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	v.DeclareQueue("r", topology.Classic, nil)
	w.Write(ttlPolicy("short", "queues = [\"q\"]\n max_length = 1") + ttlPolicy("late", "queues = [\"r\"]\n max_length = 1") +
		ttlPolicy("taken", "queues = [\"s\"]\n max_length = 1")).Plan("-out=plan").Silent()
	v.Publish("", "q", "a", "b")
	v.PutPolicy(topology.Policy{Name: "rival", Pattern: "r", Priority: 5, Definition: topology.Table{"message-ttl": topology.Int(5)}})
	theirs := v.PutPolicy(topology.Policy{Name: "taken", Pattern: "none", Definition: topology.Table{"message-ttl": topology.Int(5)}})
	w.Apply("plan").Fails("would drop 1 message").Fails(`loses to policy "rival"`).Fails("already exists", "import")
	v.WantMessages("q", "a", "b")
	v.WantPolicy(theirs)
}

func TestAccEveryPlanSaysWhatOverridesAPolicy(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, topology.Table{"x-max-length": topology.Int(3)})
	w.Write(ttlPolicy("p", "queues = [\"q\"]\n message_ttl = \"1h\"\n max_length = 10")+ttlQueue("own", `message_ttl = "2h"`)).
		Apply().OK().Warns("overridden on max_length", "in force is 3, from the queue's argument x-max-length")

	v.PutPolicy(topology.Policy{Name: "cap", Operator: true, Definition: topology.Table{"message-ttl": topology.Int(60_000)}})
	w.Plan().OK().Changes().
		Warns(`Policy "p" is overridden on message_ttl`, `in force is 1m, from operator policy "cap", and not 1h`).
		Warns(`Queue "own" is overridden on message_ttl`, `in force is 1m, from operator policy "cap", and not 2h`)
	for priority, verb := range []string{"ties with", "loses to"} {
		v.PutPolicy(topology.Policy{Name: "all", Pattern: ".*", Priority: int64(priority), Definition: topology.Table{"max-length": topology.Int(10)}})
		w.Plan().OK().Changes().Warns(verb+` policy "all"`, "do not apply: message-ttl.")
	}
}

func TestAccPolicyDriftAndRenaming(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("q", topology.Classic, nil)
	config := `resource "rabbitmq_ttl_policy" "p" {
		vhost = local.vhost
		name = %q
		queues = ["q"]
		message_ttl = "1m"
	}`
	w.Write(config, "p").Apply().Silent()
	want := topology.Policy{Name: "p", Pattern: "^(?:q)$", Definition: topology.Table{"message-ttl": topology.Int(60_000)}}
	v.PutPolicy(topology.Policy{Name: "p", Pattern: "q.*", Priority: 4, Definition: topology.Table{"max-length": topology.Int(5), "consumer-timeout": topology.Int(5)}})
	acctest.NewWorkspace(v).Write("import {\n to = rabbitmq_ttl_policy.p\n id = %s\n}\n"+config, acctest.Quote(importID(v, "p")), "p").Plan().Fails("consumer-timeout", "rabbitmq_policy")
	w.Converge().Changes("update rabbitmq_ttl_policy.p").Warns("added elsewhere", "consumer-timeout")
	v.WantPolicy(want)

	w.Write(config, "renamed").Converge().Silent().Changes("replace rabbitmq_ttl_policy.p")
	v.WantObjects("queue q", "policy renamed")
}

func TestAccPolicyIgnoresTheOrderOfQueuesAndLeavesWithItsRoute(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("a", topology.Classic, nil)
	w.Write(route("dead", deadRoute) + ttlPolicy("p", `queues = ["b", "a"]`+toDead)).Apply().Silent()
	w.Write(route("dead", deadRoute) + ttlPolicy("p", `queues = ["a", "b", "a"]`+toDead)).Plan().Silent().Changes()
	w.Destroy().Silent()
	v.WantObjects("queue a")
}

func TestAccQueueDataSource(t *testing.T) {
	v, w := start(t)
	v.PutPolicy(topology.Policy{Name: "p", Pattern: "^a", Definition: topology.Table{
		"message-ttl": topology.Int(90_000), "max-length": topology.Int(50), "overflow": topology.String(topology.RejectPublishDLX), "dead-letter-exchange": topology.String(""),
	}})
	v.PutPolicy(topology.Policy{Name: "cap", Operator: true, Pattern: "^a", Definition: topology.Table{"max-length": topology.Int(20)}})
	v.DeclareQueue("a/classic", topology.Classic, topology.Table{"x-message-ttl": topology.Int(60_000)})
	v.DeclareQueue("a/quorum", topology.Quorum, nil)
	v.DeclareQueue("plain", topology.Classic, nil)
	v.Publish("", "a/classic", "one", "two", "three")
	v.Hold("a/classic")
	config := `data "rabbitmq_queue" "q" {
		for_each = toset([%s])
		vhost = local.vhost
		name = each.key
	}
	output "queues" { value = data.rabbitmq_queue.q }`
	queues, _ := w.Write(config, `"a/classic", "a/quorum", "plain"`).Apply().Silent().Outputs["queues"].Table()

	limit := "null"
	if v.Version.AtLeast(4, 0) {
		limit = "20"
	}
	for name, want := range map[string]map[string]string{
		"a/classic": {
			"type": `"classic"`, "message_ttl": `"1m"`, "max_length": "20", "overflow": `"reject-publish-dlx"`, "policy": `"p"`, "operator_policy": `"cap"`,
			"dead_letter": `{"exchange":"","routing_key":null}`, "messages": "3", "messages_ready": "2", "messages_unacknowledged": "1",
			"sources": `{"dead_letter_exchange":{"origin":"policy","policy":"p"},"max_length":{"origin":"operator policy","policy":"cap"},` +
				`"message_ttl":{"origin":"argument","policy":null},"overflow":{"origin":"policy","policy":"p"}}`,
		},
		"a/quorum": {"type": `"quorum"`, "message_ttl": `"1m30s"`, "overflow": `"drop-head"`, "delivery_limit": limit},
		"plain":    {"policy": "null", "message_ttl": "null", "dead_letter": "null", "sources": "{}", "messages": "0"},
	} {
		got, _ := queues[name].Table()
		for attribute, value := range want {
			if string(got[attribute]) != value {
				t.Errorf("%s has %s = %s, want %s", name, attribute, got[attribute], value)
			}
		}
	}
	w.Write(config, `"missing"`).Plan().Fails(`Queue "missing" does not exist`)
}

func TestAccFirstPlanHoldsAPolicyAgainstItsRoutesQueue(t *testing.T) {
	_, w := start(t)
	w.Write(route("dead", deadRoute)+ttlPolicy("p", "pattern = \".*\"\n delivery_limit = 3"+toDead)).Plan().Fails("skips classic queues", `"dead"`)
	w.Write(route("dead", deadRoute)+ttlPolicy("p", "pattern = \".*\"\n message_ttl = \"1m\""+toDead)).Plan().OK().Warns("(cycle)", `"dead" -> "dead"`)
}

func TestAccAQueueMovesBetweenPoliciesInOneApply(t *testing.T) {
	v, w := start(t)
	v.DeclareQueue("moves", topology.Classic, nil)
	config := func(x, y string) *acctest.Workspace {
		return w.Write(ttlPolicy("x", "message_ttl = \"1m\"\n queues = "+x) + ttlPolicy("y", "message_ttl = \"1h\"\n queues = "+y))
	}
	config(`["a", "moves"]`, `["b"]`).Apply().Silent()
	config(`["a"]`, `["b", "moves"]`).Apply().Silent()
	v.WantPolicy(topology.Policy{Name: "y", Pattern: "^(?:b|moves)$", Definition: topology.Table{"message-ttl": topology.Int(3_600_000)}})
	config(`["a", "moves"]`, `["b"]`).Apply().Silent()
}

func TestAccPlanTellsOfAQueueThatAPolicyMissed(t *testing.T) {
	v, w := start(t)
	policy := topology.Policy{Vhost: v.Name, Name: "p", ApplyTo: "queues", Definition: topology.Table{"max-length": topology.Int(1)}}
	config := func() *acctest.Workspace {
		return w.Write(plain("ttl_policy", "p", fmt.Sprintf("max_length = 1\n priority = %d\n pattern = %q", policy.Priority, policy.Pattern)))
	}
	policy.Pattern = "^none$"
	config().Apply().OK()

	// Two clients, as Terraform and an application would be, race until the broker misses a queue.
	terraform, application, missed := v.Client(), v.Client(), ""
	for i := 0; missed == ""; i++ {
		if i == 2000 {
			t.Skip("this broker did not miss a queue")
		}
		name := fmt.Sprint("q", i)
		policy.Pattern = "^" + name + "$"
		must(t, change.Together(
			func() error { return terraform.PutPolicy(t.Context(), policy) },
			func() error {
				return application.DeclareQueue(t.Context(), topology.Queue{Vhost: v.Name, Name: name, Type: topology.Classic, Durable: true})
			},
		))
		if v.Publish("", name, "a", "b"); v.Ready(name) == 2 {
			missed = name
		} else {
			deleteQueue(v, name)
		}
	}
	config().Plan().OK().Changes().Warns(`"p" has not reached 1 queue`, missed)

	policy.Priority++
	config().Apply().OK()
	w.Plan().Silent().Changes()
	v.Publish("", missed, "c")
	v.WantMessages(missed, "c")
}

func TestAccEqualPatternsCollideBeforeAnyQueueMatches(t *testing.T) {
	v, w := start(t)
	v.API("PUT", "policies/%v/theirs", acctest.JSON{"pattern": "^orders", "apply-to": "queues", "priority": 1, "definition": acctest.JSON{"max-length": 5}})
	config := func(pattern string, priority int) *acctest.Workspace {
		return w.Write(plain("ttl_policy", "p", fmt.Sprintf("message_ttl = \"1m\"\n pattern = %q\n priority = %d", pattern, priority)))
	}
	config("^orders", 1).Plan().Fails(`ties with policy "theirs"`)
	config("^orders", 0).Plan().Fails(`loses to policy "theirs"`, "allow_overlap")
	config("^mail", 1).Converge().Silent()
}
