package routing

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file makes the random topologies of the property tests, here and on a real broker.

// Dice makes seeded choices.
type Dice struct{ *rand.Rand }

func NewDice(seed, stream uint64) Dice { return Dice{rand.New(rand.NewPCG(seed, stream))} }

func (d Dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d Dice) join(most int, words ...string) string {
	parts := make([]string, d.IntN(most+1))
	for i := range parts {
		parts[i] = pick(d, words...)
	}
	return strings.Join(parts, ".")
}

func (d Dice) key() string     { return d.join(2, "a", "a", "a", "b", "b", "", "*") }
func (d Dice) pattern() string { return d.join(3, "a", "a", "b", "", "*", "*", "#", "#", "#") }

// fill returns a key that the pattern matches, if it can.
func (d Dice) fill(pattern string) string {
	var key []string
	for _, word := range words(pattern) {
		switch word {
		case "*":
			key = append(key, pick(d, "a", "b", "c"))
		case "#":
			key = append(key, words(d.join(2, "a", "b", "c"))...)
		default:
			key = append(key, word)
		}
	}
	return strings.Join(key, ".")
}

// Vhost returns a topology whose names start with the prefix. A queue that dead-letters by itself
// does so at once, for one reason. Only a few queues are quorum queues, since those are slow to declare.
func (d Dice) Vhost(prefix string) topology.Snapshot {
	v := newVhost()
	exchanges, queues := make([]string, 1+d.IntN(4)), make([]string, 2+d.IntN(5))
	for i := range exchanges {
		exchanges[i] = fmt.Sprint(prefix, "x", i)
	}
	for i := range queues {
		queues[i] = fmt.Sprint(prefix, "q", i)
	}
	target := func() string {
		if d.oneIn(7) {
			return pick(d, "", "", prefix+"missing")
		}
		return pick(d, exchanges...)
	}
	// declare splits keys and values between the object's own arguments and a policy, which may contradict them.
	declare := func(name, argumentPrefix string, settings topology.Table) topology.Table {
		arguments, definition, byPolicy := topology.Table{}, topology.Table{}, d.oneIn(5)
		for _, key := range settings.Keys() {
			if byPolicy && (d.oneIn(2) || key == "dead-letter-routing-key" && !arguments[dlx].IsSet()) {
				definition[key] = settings[key]
				continue
			}
			arguments[argumentPrefix+key] = settings[key]
			if byPolicy && strings.HasSuffix(key, "-exchange") {
				definition[key] = topology.String(target())
			}
		}
		if len(definition) > 0 {
			v.Policies = append(v.Policies, topology.Policy{Name: name, Pattern: "^" + regexp.QuoteMeta(name) + "$", ApplyTo: "all", Definition: definition})
		}
		return arguments
	}

	for _, name := range exchanges {
		settings := topology.Table{}
		if d.oneIn(3) {
			settings = table(topology.ArgAlternateExchange, target())
		}
		x := topology.Exchange{Name: name, Type: pick(d, topology.Direct, topology.Topic, topology.Topic, topology.Fanout, topology.Headers), Durable: true}
		x.Arguments = declare(name, "", settings)
		v.Exchanges = append(v.Exchanges, x)
		for range d.IntN(8) {
			d.bind(v, x, exchanges, queues)
		}
	}
	for i, name := range queues {
		q, settings := topology.Queue{Name: name, Type: topology.Classic, Durable: true}, topology.Table{}
		if i == 1 || i > 1 && !d.oneIn(4) {
			settings = pick(d, table(), table("message-ttl", 0), table("message-ttl", 0), table("max-length", 0))
			if d.oneIn(25) {
				q.Type, settings = topology.Quorum, pick(d, table("message-ttl", 0), table("delivery-limit", 0))
			}
			exchange, key := target(), d.key()
			if bound := those(v.Bindings, func(b topology.Binding) bool { return b.Source == exchange }); len(bound) > 0 && !d.oneIn(4) {
				key = d.fill(pick(d, bound...).RoutingKey)
			}
			if exchange == "" {
				key = pick(d, queues...)
			}
			settings["dead-letter-exchange"] = topology.String(exchange)
			if d.oneIn(2) {
				settings["dead-letter-routing-key"] = topology.String(key)
			}
		}
		q.Arguments = declare(name, "x-", settings)
		v.Queues = append(v.Queues, q)
	}
	return v.Snapshot
}

func (d Dice) bind(v *vhost, x topology.Exchange, exchanges, queues []string) {
	key := d.key()
	var arguments []any
	switch x.Type {
	case topology.Topic:
		key = d.pattern()
	case topology.Headers:
		if !d.oneIn(8) {
			arguments = []any{"x-match", pick(d, "all", "any", "all-with-x", "all-with-x", "all-with-x", "any-with-x", "any-with-x")}
		}
		for range d.IntN(3) {
			arguments = append(arguments, pick(d,
				[]any{topology.HeaderLastDeathReason, pick(d, topology.AllReasons...)},
				[]any{topology.HeaderLastDeathReason, pick(d, topology.AllReasons...)},
				[]any{headerLastDeathQueue, pick(d, queues...)},
				[]any{headerLastDeathExchange, pick(d, exchanges...)},
				[]any{"colour", pick(d, "red", "blue")},
			)...)
		}
	}
	if d.oneIn(4) {
		v.chain(x.Name, pick(d, exchanges...), key, arguments...)
	} else {
		v.bind(x.Name, pick(d, queues[0], pick(d, queues...), pick(d, queues...)), key, arguments...)
	}
}

// Oracle gives tests the model's view of a snapshot.
type Oracle struct{ *router }

func NewOracle(s topology.Snapshot) Oracle { return Oracle{newRouter(newGraph(s), guardSamples)} }

// Reason returns how a test is to kill a message in a queue of Dice.Vhost, or "" if it has no route.
func (o Oracle) Reason(queue string) string {
	if s := o.source(o.queue(queue)); s.target != nil {
		return append(s.configuredReasons(), topology.ReasonRejected)[0]
	}
	return ""
}

// Holds reports whether a message stays in the queue until a consumer takes it.
func (o Oracle) Holds(queue string) bool {
	return !slices.Contains([]string{topology.ReasonExpired, topology.ReasonMaxLen}, o.Reason(queue))
}

// Key is a routing key with which a message can reach a queue. The audit speaks for the Expected ones.
type Key struct {
	Text     string
	Expected bool
}

// Keys returns a key for each way into the queue.
func (o Oracle) Keys(d Dice, queue string) []Key {
	s := o.source(o.queue(queue))
	keys := []Key{{queue, s.rekeys || len(s.links) == 0}}
	for _, l := range s.links {
		k := l.keySet()
		key := k.text
		if k.pattern {
			key = d.fill(key)
		}
		if !k.pattern || topicMatches(words(k.text), words(key)) {
			keys = append(keys, Key{key, s.rekeys || k != anyKey})
		}
	}
	return keys
}

// Predict follows a message that dies in the queue, and counts the copies that come to rest in
// each queue: at least must, and at most may.
func (o Oracle) Predict(name, key, via string) (must, may map[string]int) {
	must, may = map[string]int{}, map[string]int{}
	s := o.source(o.queue(name))
	start := death{s, letter{s.outKey(key), name, o.Reason(name), topology.String(via)}}
	o.follow(start, nil, must, func(o *outcome) []*queue { return o.must })
	o.follow(start, nil, may, func(o *outcome) []*queue { return o.may })
	return must, may
}

func (o Oracle) follow(d death, history []*queue, rest map[string]int, targets func(*outcome) []*queue) {
	if d.reason != topology.ReasonRejected {
		history = append(slices.Clip(history), d.source.queue)
	}
	for _, q := range targets(o.outcome(d)) {
		switch {
		case slices.Contains(history, q):
		case o.Holds(q.Name):
			rest[q.Name]++
		default:
			o.follow(o.deaths(d, q, (*source).configuredReasons)[0], history, rest, targets)
		}
	}
}

// topicMatches is the definition of topic matching, against which the trie is tested.
func topicMatches(pattern, key []string) bool {
	switch {
	case len(pattern) == 0:
		return len(key) == 0
	case pattern[0] == "#":
		return topicMatches(pattern[1:], key) || len(key) > 0 && topicMatches(pattern, key[1:])
	}
	return len(key) > 0 && (pattern[0] == "*" || pattern[0] == key[0]) && topicMatches(pattern[1:], key[1:])
}
