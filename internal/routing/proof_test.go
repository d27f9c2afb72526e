package routing_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

var (
	topologies = flag.Int("topologies", 40, "how many random topologies TestAccPredictions builds")
	seed       = flag.Uint64("seed", 1, "the seed of those topologies")
)

// batch is how many topologies share a vhost.
const batch = 20

// TestAccPredictions builds random topologies on the broker, kills a message in every queue that
// has a dead-letter exchange, once for each way into it, and compares where the copies come to
// rest with the model's prediction and with the audit's findings.
func TestAccPredictions(t *testing.T) {
	t.Parallel()
	tally := map[string]int{}
	for first := 0; first < *topologies; first += batch {
		t.Run(fmt.Sprintf("seed %d from %d", *seed, first), func(t *testing.T) {
			v := acctest.NewVhost(t)
			e := &experiment{t: t, v: v, ch: v.Channel(), dice: routing.NewDice(*seed, uint64(first))}
			for i := first; i < min(first+batch, *topologies); i++ {
				e.build(e.dice.Vhost(fmt.Sprintf("t%d-", i)))
				tally["topologies"]++
			}
			e.run()
			e.judge(tally)
		})
	}
	t.Log(tally)
}

type experiment struct {
	t    *testing.T
	v    *acctest.Vhost
	ch   *amqp.Channel
	dice routing.Dice

	snapshot topology.Snapshot
	oracle   routing.Oracle
	mu       sync.Mutex
	probes   []*probe
}

// probe is one message.
type probe struct {
	queue          string
	key            routing.Key
	must, may, got map[string]int
}

func (e *experiment) check(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

func amqpTable(t topology.Table) amqp.Table {
	out := amqp.Table{}
	for key, v := range t {
		if n, ok := v.Int(); ok {
			out[key] = n
		} else {
			out[key], _ = v.Text()
		}
	}
	return out
}

func (e *experiment) build(s topology.Snapshot) {
	for _, p := range s.Policies {
		e.v.API("PUT", "policies/%v/"+p.Name, acctest.JSON{"pattern": p.Pattern, "apply-to": p.ApplyTo, "definition": p.Definition})
	}
	for _, x := range s.Exchanges {
		e.check(e.ch.ExchangeDeclare(x.Name, string(x.Type), false, false, false, false, amqpTable(x.Arguments)))
	}
	for _, q := range s.Queues {
		// Exclusive queues are the cheapest.
		_, err := e.ch.QueueDeclare(q.Name, q.Type == topology.Quorum, false, q.Type == topology.Classic, false, amqpTable(q.DeclareArguments()))
		e.check(err)
	}
	for _, b := range s.Bindings {
		if b.ToExchange {
			e.check(e.ch.ExchangeBind(b.Destination, b.RoutingKey, b.Source, false, amqpTable(b.Arguments)))
		} else {
			e.check(e.ch.QueueBind(b.Destination, b.RoutingKey, b.Source, false, amqpTable(b.Arguments)))
		}
	}
}

// send puts a message with each of its keys into the queue and no other, through an exchange of its own.
func (e *experiment) send(queue string) (sent int) {
	entry := queue + "-entry"
	e.check(e.ch.ExchangeDeclare(entry, "fanout", false, false, false, false, nil))
	e.check(e.ch.QueueBind(queue, "", entry, false, nil))
	for _, key := range e.oracle.Keys(e.dice, queue) {
		p := &probe{queue: queue, key: key, got: map[string]int{}}
		p.must, p.may = e.oracle.Predict(queue, key.Text, entry)
		e.check(e.ch.Publish(entry, key.Text, false, false, amqp.Publishing{MessageId: strconv.Itoa(len(e.probes)), Headers: amqp.Table{"colour": "red"}}))
		e.probes = append(e.probes, p)
		sent++
	}
	return sent
}

func (e *experiment) run() {
	var err error
	e.snapshot, err = e.v.Client().Snapshot(e.t.Context(), e.v.Name)
	e.check(err)
	slices.SortFunc(e.snapshot.Queues, func(a, b topology.Queue) int { return strings.Compare(a.Name, b.Name) })
	e.oracle = routing.NewOracle(e.snapshot)

	// The messages that a consumer must kill are all taken before any dead letter moves.
	var kills []func() error
	for _, q := range e.snapshot.Queues {
		if reason := e.oracle.Reason(q.Name); reason != "" && e.oracle.Holds(q.Name) {
			for range e.send(q.Name) {
				var d amqp.Delivery
				acctest.Eventually(e.t, q.Name+" has its message", func() (ok bool) {
					d, ok, err = e.ch.Get(q.Name, false)
					e.check(err)
					return ok
				})
				kills = append(kills, func() error { return d.Reject(reason == topology.ReasonDeliveryLimit) })
			}
		}
	}
	for _, kill := range kills {
		e.check(kill())
	}
	for _, q := range e.snapshot.Queues {
		if !e.oracle.Holds(q.Name) {
			e.send(q.Name)
		}
	}
	for _, q := range e.snapshot.Queues {
		if e.oracle.Holds(q.Name) {
			e.collect(q.Name)
		}
	}
	// Nothing tells that a message has been dropped, so wait for those that must come, and then for quiet.
	for deadline, before := time.Now().Add(time.Minute), -1; time.Now().Before(deadline); time.Sleep(300 * time.Millisecond) {
		arrived, all := e.progress()
		if all && arrived == before {
			return
		}
		before = arrived
	}
}

func (e *experiment) collect(queue string) {
	deliveries, err := e.ch.Consume(queue, "", true, false, false, false, nil)
	e.check(err)
	go func() {
		for d := range deliveries {
			i, _ := strconv.Atoi(d.MessageId)
			e.mu.Lock()
			e.probes[i].got[queue]++
			e.mu.Unlock()
		}
	}()
}

func (e *experiment) progress() (arrived int, all bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.probes {
		for _, n := range p.got {
			arrived += n
		}
	}
	return arrived, !slices.ContainsFunc(e.probes, func(p *probe) bool { return !within(p.must, p.got) })
}

func within(few, many map[string]int) bool {
	for queue, n := range few {
		if n > many[queue] {
			return false
		}
	}
	return true
}

var lossCodes = []routing.Code{
	routing.ExchangeMissing, routing.Unroutable, routing.Cycle,
	routing.SomeKeysUnroutable, routing.ReasonUnroutable, routing.PartialCycle, routing.RouteUnknown,
}

func prefixOf(name string) string { return name[:strings.Index(name, "-")+1] }

func (e *experiment) judge(tally map[string]int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	errors, suspect := map[string]routing.Code{}, map[string]bool{}
	for _, f := range routing.Analyse(e.snapshot).Findings {
		if f.Code.Severity() == routing.Error {
			errors[f.Queue] = f.Code
			tally[string(f.Code)]++
		}
		suspect[prefixOf(f.Queue)] = suspect[prefixOf(f.Queue)] || slices.Contains(lossCodes, f.Code)
	}
	for _, p := range e.probes {
		tally["messages"]++
		tally["died as "+e.oracle.Reason(p.queue)]++
		if maps.Equal(p.must, p.may) {
			tally["predicted exactly"]++
		}
		if len(p.got) == 0 {
			tally["lost"]++
		}
		// A cycle may pass a queue with a delivery limit, where nothing here requeues the message.
		kept := slices.ContainsFunc(slices.Collect(maps.Keys(p.got)), func(q string) bool { return e.oracle.Reason(q) != topology.ReasonDeliveryLimit })
		code, problem := errors[p.queue], ""
		switch {
		case !within(p.must, p.got) || !within(p.got, p.may):
			problem = fmt.Sprintf("the model says at least %v and at most %v", p.must, p.may)
		case code == routing.Cycle && p.key.Expected && kept, code != routing.Cycle && code != "" && len(p.got) > 0:
			problem = "the audit says " + string(code)
		case len(p.got) == 0 && p.key.Expected && !suspect[prefixOf(p.queue)]:
			problem = "the audit finds no loss"
		default:
			continue
		}
		e.t.Errorf("a message with key %q that died in %s came to rest in %v, but %s\n%s", p.key.Text, p.queue, p.got, problem, e.describe(prefixOf(p.queue)))
	}
}

func (e *experiment) describe(prefix string) string {
	var lines []string
	add := func(name string, details ...any) {
		if strings.HasPrefix(name, prefix) {
			lines = append(lines, name+" "+fmt.Sprintln(details...))
		}
	}
	for _, x := range e.snapshot.Exchanges {
		add(x.Name, x.Type, x.Arguments)
	}
	for _, q := range e.snapshot.Queues {
		add(q.Name, q.Type, q.Arguments)
	}
	for _, p := range e.snapshot.Policies {
		add(p.Name, "policy", p.Definition)
	}
	for _, b := range e.snapshot.Bindings {
		add(b.Source, "to", b.Destination, strconv.Quote(b.RoutingKey), b.Arguments)
	}
	return strings.Join(lines, "")
}
