package provider_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// ladder writes a retry ladder that is named as its resource.
func ladder(name, body string) string {
	return fmt.Sprintf("resource \"rabbitmq_retry_ladder\" %q {\n vhost = local.vhost\n name = %[1]q\n%s\n}\n", name, body)
}

func onLadder(name string) string {
	return "\n dead_letter = rabbitmq_retry_ladder." + name + ".target\n"
}

func deleteLadder(v *acctest.Vhost, name string) {
	for _, object := range v.Objects() {
		if kind, part, _ := strings.Cut(object, " "); kind != "binding" && strings.HasPrefix(part, name+".") {
			v.API("DELETE", kind+"s/%v/"+url.PathEscape(part), nil)
		}
	}
}

// failUntilParked publishes a message and rejects it, first and after each of so many retries.
func failUntilParked(t *testing.T, v *acctest.Vhost, queue string, retries int, parking string) {
	t.Helper()
	v.Publish("", queue, "poison")
	for range retries + 1 {
		if err := v.Hold(queue).Reject(false); err != nil {
			t.Fatal(err)
		}
	}
	v.AwaitReady(parking, 1)
}

func TestAccOneLineJoinsALadder(t *testing.T) {
	v, w := start(t)
	work := ttlQueue("work", `message_ttl = "1h"`+onLadder("a")) + `output "bindings" { value = rabbitmq_ttl_queue.work.bindings }` + "\n"
	if got := w.Write(ladder("a", `delays = ["50ms", 60]`) + work).Converge().Silent().Outputs["bindings"]; got != "[]" {
		t.Errorf("bindings is %s", got)
	}
	failUntilParked(t, v, "work", 2, "a.parked")
	v.WantMessages("a.parked", "poison")
	ladderA := ladder("a", `delays = [50, " 0.06 S"]`)
	w.Write(ladderA + work).Plan().Silent().Changes()

	imports := ""
	for _, to := range []string{"rabbitmq_retry_ladder.a", "rabbitmq_ttl_queue.work"} {
		imports += fmt.Sprintf("import {\n to = %s\n id = %s\n}\n", to, acctest.Quote(tfkit.Key{Vhost: v.Name, Name: strings.Split(to, ".")[1]}.ID()))
	}
	acctest.NewWorkspace(v).Write(ladderA+work+imports).Plan().Silent().Changes("import rabbitmq_retry_ladder.a", "import rabbitmq_ttl_queue.work")

	v.API("DELETE", "exchanges/%v/a.ladder.return", nil)
	w.Converge().Silent().Changes("update rabbitmq_retry_ladder.a", "update rabbitmq_ttl_queue.work")
	failUntilParked(t, v, "work", 2, "a.parked")

	w.Write(ladderA + ladder("b", `delays = [10]`) + ttlQueue("work", onLadder("b"))).Converge()
	if slices.Contains(v.Objects(), "binding a.ladder.return --> work") {
		t.Error("the queue is still bound to the ladder that it left")
	}
	failUntilParked(t, v, "work", 1, "b.parked")
	v.WantMessages("b.parked", "poison")

	// A change of ladder that is killed after the rebuild leaves the old binding, and lacks the new.
	v.API("DELETE", "queues/%v/work", nil)
	v.DeclareQueue("work", "classic", topology.Table{"x-dead-letter-exchange": topology.String("a.ladder")})
	v.Bind("b.ladder.return", "", "work")
	w.Write(ladderA + ladder("b", `delays = [10]`) + ttlQueue("work", onLadder("a"))).Apply().Silent().Changes("update rabbitmq_ttl_queue.work")
	if objects := v.Objects(); slices.Contains(objects, "binding b.ladder.return --> work") || !slices.Contains(objects, "binding a.ladder.return --> work") {
		t.Errorf("the vhost holds %q", objects)
	}

	w.Destroy().Warns(`"a.parked" still holds 1 message`).Fails(`"a.parked" still holds 1 message`)
	v.WantMessages("a.parked", "poison")
	w.Destroy().Silent()
	v.WantObjects()
}

func TestAccLadderHasOneWorkQueue(t *testing.T) {
	v, w := start(t)
	l := ladder("l", `delays = [10]`)
	policy := func(queues string) string {
		return "resource \"rabbitmq_ttl_policy\" \"p\" {\n vhost = local.vhost\n name = \"p\"\n queues = " + queues + onLadder("l") + "}\n"
	}
	w.Write(l+ttlQueue("a", onLadder("l"))+ttlQueue("b", onLadder("l"))).Plan().Fails("only one work queue", `"a", "b"`, "dead_letter")
	plainOnLadder := plainQueue("c", `arguments = { x-dead-letter-exchange = rabbitmq_retry_ladder.l.target.exchange }`, "")
	w.Write(l+ttlQueue("a", onLadder("l"))+plainOnLadder).Plan().Fails("only one work queue", `"a", "c"`)
	w.Write(l+policy(`["a", "b"]`)).Plan().Fails("only one work queue", `"a", "b"`)

	// An application's own queue has the ladder.
	v.DeclareQueue("app", "classic", nil)
	w.Write(l + policy(`["app"]`)).Apply().OK()
	v.Bind("l.ladder.return", "", "app")
	failUntilParked(t, v, "app", 1, "l.parked")
	before := v.Objects()
	w.Write(l+policy(`["app"]`)+ttlQueue("b", onLadder("l"))).Apply().Fails("only one work queue", `"app", "b"`)
	v.WantObjects(before...)
	v.API("DELETE", "policies/%v/p", nil) // The binding alone makes it the work queue.
	w.Write(l+plainOnLadder).Apply().Fails("only one work queue", `"app", "c"`)
	if slices.Contains(v.Objects(), "queue c") {
		t.Error("the second work queue was made")
	}
}

func TestAccLadderMistakes(t *testing.T) {
	v, w := start(t)
	result := w.Write(ladder("none", `delays = []`) + ladder("many", `delays = range(101)`) + ladder("amq", `delays = ["5 minutes", null, "3651d"]`) +
		ladder(strings.Repeat("x", 191), `delays = [1]`)).Validate()
	for _, fix := range []string{"Give at least one", "at most 100", `"minutes" is not a unit`, "It is null", `at most "3650d"`, "Reserved", "at most 190"} {
		result.Fails(fix)
	}

	v.API("PUT", "policies/%v/short", acctest.JSON{"pattern": "^l\\.", "definition": acctest.JSON{"message-ttl": 5}})
	w.Write(ladder("l", `delays = [10]`)+ttlQueue("full", "max_length = 1\n overflow = \"reject-publish\""+onLadder("l"))).Plan().OK().
		Warns("A policy limits retry ladder", `"short"`).Warns("drops retries while it is full")
}

func TestAccRedriveAction(t *testing.T) {
	if acctest.IsTofu() {
		t.Skip("OpenTofu has no actions")
	}
	v, w := start(t)
	w.Write(ladder("l", `delays = [10]`) + ttlQueue("work", onLadder("l")) + `action "rabbitmq_redrive" "parked" {
			config {
				vhost = local.vhost
				queue = rabbitmq_retry_ladder.l.parking_queue
			}
		}`).Apply().Silent()
	failUntilParked(t, v, "work", 1, "l.parked")
	v.Publish("", "l.parked", "stray")
	result := w.Apply("-invoke=action.rabbitmq_redrive.parked").OK().Warns("Could not place 1 message", "set to_queue")
	if !strings.Contains(result.Output, "Moved 1 message; could not place 1 message.") {
		t.Errorf("no summary in %s", result.Output)
	}
	v.WantMessages("work", "poison")
	v.WantMessages("l.parked", "stray")
}

func TestAccMilliseconds(t *testing.T) {
	_, w := start(t)
	got := w.Write(`output "ms" { value = [for d in ["1h30m", " 1.5 S", 250, "60d"] : provider::rabbitmq::milliseconds(d)] }`).Apply().OK().Outputs["ms"]
	if got != "[5400000,1500,250,5184000000]" {
		t.Errorf("got %s", got)
	}
	w.Write(`output "ms" { value = provider::rabbitmq::milliseconds("soon") }`).Plan().Fails(`"soon" is not a duration`)
}
