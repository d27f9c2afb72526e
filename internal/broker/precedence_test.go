package broker_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// These tests hold topology.InForce against what the broker does with messages.

// contestant is a queue that is given two values of a setting from two places.
type contestant struct {
	name string
	topology.Effective
}

// contest declares a queue of each type for each ordered pair of the places that can give the setting.
func contest(t *testing.T, s topology.Setting, first, second topology.Value, base topology.Table, kinds ...topology.QueueType) (*acctest.Vhost, []contestant) {
	t.Helper()
	t.Parallel()
	v := acctest.NewVhost(t)
	places := []string{"argument", "policy"}
	if s.IsLimit() || s == topology.Overflow {
		places = append(places, "operator")
	}
	var policies []topology.Policy
	for _, place := range places[1:] {
		for i, value := range []topology.Value{first, second} {
			mark := fmt.Sprint(place, i)
			policies = append(policies, v.PutPolicy(topology.Policy{Name: mark, Pattern: mark, Operator: place == "operator", Definition: topology.Table{s.Key(): value}}))
		}
	}
	var all []contestant
	for _, kind := range kinds {
		for _, a := range places {
			for _, b := range slices.DeleteFunc(slices.Clone(places), func(place string) bool { return place == a }) {
				own := map[string]topology.Value{a: first, b: second}["argument"]
				q := v.DeclareQueue(fmt.Sprintf("%s %s0 %s1", kind, a, b), kind, base.With(topology.Table{s.Argument(): own}))
				all = append(all, contestant{q.Name, topology.InForce(q, policies, v.Version)})
			}
		}
	}
	return v, all
}

var bothTypes = []topology.QueueType{topology.Classic, topology.Quorum}

func TestAccPrecedenceOfLengths(t *testing.T) {
	t.Parallel()
	for _, s := range []topology.Setting{topology.MaxLength, topology.MaxLengthBytes} {
		t.Run(s.Key(), func(t *testing.T) {
			v, all := contest(t, s, topology.Int(2), topology.Int(4), nil, bothTypes...)
			bodies := []string{"1", "2", "3", "4", "5", "6"}
			for _, c := range all {
				v.Publish("", c.name, bodies...)
				limit, _ := c.Limit(s)
				v.WantMessages(c.name, bodies[6-limit:]...)
			}
		})
	}
}

func TestAccPrecedenceOfMessageTTL(t *testing.T) {
	v, all := contest(t, topology.MessageTTL, topology.Int(50), topology.Int(3_600_000), nil, bothTypes...)
	for _, c := range all {
		v.Publish("", c.name, "one")
	}
	for _, c := range all {
		if ttl, _ := c.Limit(topology.MessageTTL); ttl != 50 {
			t.Errorf("%s: the TTL in force is said to be %d", c.name, ttl)
		}
		v.AwaitReady(c.name, 0)
	}
}

func TestAccPrecedenceOfExpires(t *testing.T) {
	const soon = 500
	v, all := contest(t, topology.Expires, topology.Int(soon), topology.Int(3_600_000), nil, bothTypes...)
	var stay []string
	for _, c := range all {
		if ms, _ := c.Limit(topology.Expires); ms != soon {
			stay = append(stay, "queue "+c.name)
		}
	}
	// Quorum queues look at their expiry on a tick, which this one, declared last, has had when it goes.
	v.DeclareQueue("clock", topology.Quorum, topology.Table{"x-expires": topology.Int(2 * soon)})
	queues := func() []string {
		return slices.DeleteFunc(v.Objects(), func(object string) bool { return object[:5] != "queue" })
	}
	acctest.Eventually(t, "the idle queues have expired", func() bool {
		time.Sleep(200 * time.Millisecond)
		return !slices.ContainsFunc(queues(), func(q string) bool { return !slices.Contains(stay, q) })
	})
	if left := queues(); len(left) != len(stay) {
		t.Errorf("%q are left, want %q", left, stay)
	}
}

func TestAccPrecedenceOfOverflow(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{topology.RejectPublish, topology.RejectPublishDLX} {
		t.Run(mode, func(t *testing.T) {
			v, all := contest(t, topology.Overflow, topology.String(topology.DropHead), topology.String(mode), topology.Table{"x-max-length": topology.Int(1)}, bothTypes...)
			for _, c := range all {
				v.Publish("", c.name, "oldest", "newer", "newest")
				kept := string(v.Hold(c.name).Body)
				if said := c.Honoured()[topology.Overflow].Value; (kept == "newest") != said.Is(topology.DropHead) {
					t.Errorf("%s has %q at its head, and is said to have %s", c.name, kept, said)
				}
			}
		})
	}
}

func TestAccPrecedenceOfTheDeadLetterTarget(t *testing.T) {
	t.Parallel()
	for s, values := range map[topology.Setting][2]string{
		topology.DeadLetterExchange: {"amq.fanout", "amq.topic"}, topology.DeadLetterRoutingKey: {"one", "two"},
	} {
		t.Run(s.Key(), func(t *testing.T) {
			base := topology.Table{"x-message-ttl": topology.Int(0), "x-dead-letter-exchange": topology.String("amq.fanout")}
			v, all := contest(t, s, topology.String(values[0]), topology.String(values[1]), base, bothTypes...)
			v.DeclareQueue("dead", topology.Classic, nil)
			v.Bind("amq.fanout", "", "dead")
			v.Bind("amq.topic", "#", "dead")
			for _, c := range all {
				v.Publish("", c.name, c.name)
				d := v.WantMessages("dead", c.name)[0]
				if key := c.Value(topology.DeadLetterRoutingKey); !c.Value(topology.DeadLetterExchange).Is(d.Exchange) || key.IsSet() && !key.Is(d.RoutingKey) {
					t.Errorf("%s dead-lettered to %q with key %q, and is said to have %v", c.name, d.Exchange, d.RoutingKey, c.Sources)
				}
			}
		})
	}
}

func TestAccPrecedenceOfTheStrategy(t *testing.T) {
	base := topology.Table{"x-dead-letter-exchange": topology.String("amq.direct"), "x-overflow": topology.String(topology.RejectPublish)}
	v, all := contest(t, topology.DeadLetterStrategy, topology.String(topology.AtMostOnce), topology.String(topology.AtLeastOnce), base, topology.Quorum)
	for _, c := range all {
		v.Publish("", c.name, "unroutable", "marker")
		if err := v.Hold(c.name).Reject(false); err != nil {
			t.Fatal(err)
		}
	}
	client := v.Client()
	for _, c := range all {
		acctest.Eventually(t, fmt.Sprintf("%s holds its dead letter: %v", c.name, c.AtLeastOnce()), func() bool {
			q, err := client.QueueWithTotals(context.Background(), v.Name, c.name)
			return err == nil && q.Totals != nil && q.Totals.Ready == 1 && q.Totals.Unacked == 0 && (q.Totals.Held() == 1) == c.AtLeastOnce()
		})
	}
}

func TestAccPrecedenceOfDeliveryLimits(t *testing.T) {
	t.Parallel()
	const patience = topology.DefaultDeliveryLimit + 3
	// deliveries returns a message to its queue until it is dead-lettered, or patience runs out.
	deliveries := func(t *testing.T, v *acctest.Vhost, queue string) (n int64) {
		v.Publish("", queue, "one")
		ch := v.Channel()
		acctest.Eventually(t, queue+" gives up", func() bool {
			d, ok, err := ch.Get(queue, false)
			if ok {
				n, err = n+1, d.Reject(true)
			}
			if err != nil {
				t.Fatal(err)
			}
			return n == patience || len(v.Drain("dead")) > 0
		})
		return n
	}
	for _, other := range []int64{3, -1} {
		t.Run(fmt.Sprint("1 and ", other), func(t *testing.T) {
			if other < 0 && acctest.NewVhost(t).Version.Before(4, 0) {
				t.Skip("policies take no negative limit before 4.0")
			}
			base := topology.Table{"x-dead-letter-exchange": topology.String("amq.fanout")}
			v, all := contest(t, topology.DeliveryLimit, topology.Int(1), topology.Int(other), base, topology.Quorum)
			v.DeclareQueue("dead", topology.Classic, nil)
			v.Bind("amq.fanout", "", "dead")
			for _, own := range map[int64][]topology.Value{3: {"", topology.Int(-1)}}[other] {
				q := v.DeclareQueue("alone"+string(own), topology.Quorum, base.With(topology.Table{"x-delivery-limit": own}))
				all = append(all, contestant{q.Name, topology.InForce(q, nil, v.Version)})
			}
			for _, c := range all {
				want := int64(patience)
				if limit, ok := c.Limit(topology.DeliveryLimit); ok {
					want = limit + 1
				}
				if got := deliveries(t, v, c.name); got != want {
					t.Errorf("%s delivered %d times, want %d from %v", c.name, got, want, c.Sources[topology.DeliveryLimit])
				}
			}
		})
	}
}

func TestAccAnUnsupportedKeyHandsTheQueueToTheNextPolicy(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	policies := []topology.Policy{
		v.PutPolicy(topology.Policy{Name: "quorum only", Priority: 3, Definition: topology.Table{"max-length": topology.Int(1), "delivery-limit": topology.Int(5)}}),
		v.PutPolicy(topology.Policy{Name: "streams only", Priority: 2, Definition: topology.Table{"max-length": topology.Int(2), "max-age": topology.String("1D")}}),
		v.PutPolicy(topology.Policy{Name: "any", Priority: 1, Definition: topology.Table{"max-length": topology.Int(3)}}),
	}
	bodies := acctest.Numbered("m", 4)
	for _, kind := range bothTypes {
		q := v.DeclareQueue(string(kind), kind, nil)
		v.Publish("", q.Name, bodies...)
		limit, _ := topology.InForce(q, policies, v.Version).Limit(topology.MaxLength)
		v.WantMessages(q.Name, bodies[4-limit:]...)
	}
}
