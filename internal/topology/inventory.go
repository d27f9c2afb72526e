package topology

import (
	"cmp"
	"slices"
	"strings"
)

// Inventory divides a vhost among the kinds of resource, so that each object has exactly one owner.
type Inventory struct {
	// TTLQueues own every binding that leads to them.
	TTLQueues []BoundQueue
	Routes    []BoundQueue
	// Queues are those that a typed queue cannot describe. Their bindings are in Bindings.
	Queues []Queue
	// Exchanges leaves out the broker's own, and those that Routes made.
	Exchanges []Exchange
	Bindings  []Binding
	// Policies are those that TTLPolicies cannot describe.
	TTLPolicies, Policies, OperatorPolicies []Policy
	// Omitted holds the queues and exchanges that no kind above takes. Bindings to them are left out with them.
	Omitted []Omission
}

// BoundQueue is a queue with the bindings that lead to it. For a route, they make up Path.
type BoundQueue struct {
	Queue
	Bindings []Binding
	Path     Path
}

// Omission is a queue or an exchange that is not for adopting, and why.
type Omission struct {
	Name     string
	Exchange bool
	Cause    string
}

// TakeInventory divides a whole vhost. Each list is in order of name.
func TakeInventory(s Snapshot) Inventory {
	var inv Inventory
	inv.takePolicies(s.Policies)

	exchanges, targets := map[string]Exchange{}, map[Value]bool{}
	for _, x := range s.Exchanges {
		exchanges[x.Name] = x
	}
	for _, q := range s.Queues {
		targets[q.Arguments[DeadLetterExchange.Argument()]] = true
	}
	for _, p := range s.Policies {
		targets[p.Definition[DeadLetterExchange.Key()]] = true
	}
	toQueue := map[string][]Binding{}
	for _, b := range slices.SortedStableFunc(slices.Values(s.Bindings), compareBindings) {
		switch {
		case IsScratch(b.Source):
		case !b.ToExchange:
			toQueue[b.Destination] = append(toQueue[b.Destination], b)
		case notAdoptable(b.Destination, exchanges[b.Destination].Arguments) == "":
			inv.Bindings = append(inv.Bindings, b)
		}
	}

	ofRoutes := map[string]bool{}
	for _, q := range slices.SortedFunc(slices.Values(s.Queues), func(a, b Queue) int { return cmp.Compare(a.Name, b.Name) }) {
		bound := BoundQueue{Queue: q, Bindings: toQueue[q.Name]}
		cause := notAdoptable(q.Name, q.Arguments)
		if q.Exclusive || strings.HasPrefix(q.Name, "amq.") {
			cause = "They are exclusive or named by the broker, and so belong to a client's connection."
		}
		switch {
		case cause != "":
			inv.Omitted = append(inv.Omitted, Omission{q.Name, false, cause})
		case !bound.typed():
			inv.Queues, inv.Bindings = append(inv.Queues, q), append(inv.Bindings, bound.Bindings...)
		case bound.findRoute(exchanges, targets, s):
			inv.Routes, ofRoutes[bound.Path.Exchange] = append(inv.Routes, bound), true
		default:
			inv.TTLQueues = append(inv.TTLQueues, bound)
		}
	}
	for _, x := range slices.SortedFunc(slices.Values(s.Exchanges), func(a, b Exchange) int { return cmp.Compare(a.Name, b.Name) }) {
		switch cause := notAdoptable(x.Name, x.Arguments); {
		case x.Name == "", strings.HasPrefix(x.Name, "amq."), ofRoutes[x.Name] && x.Arguments[ArgRouteExchange].IsSet():
		case cause != "":
			inv.Omitted = append(inv.Omitted, Omission{x.Name, true, cause})
		default:
			inv.Exchanges = append(inv.Exchanges, x)
		}
	}
	return inv
}

func compareBindings(a, b Binding) int {
	return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Source, b.Source), cmp.Compare(a.RoutingKey, b.RoutingKey))
}

func notAdoptable(name string, arguments Table) string {
	switch {
	case IsScratch(name):
		return "They belong to an unfinished rebuild. Complete it with the configuration that began it."
	case arguments[ArgLadder].IsSet():
		return "They are parts of the retry ladder " + string(arguments[ArgLadder]) + ". Import it as a rabbitmq_retry_ladder."
	case arguments["x-internal-purpose"].IsSet():
		return "A plugin made them for its own use."
	case len(CheckReference("object", name).AtLeast(Harmful)) > 0:
		return "The management API cannot address their names."
	}
	return ""
}

func (inv *Inventory) takePolicies(policies []Policy) {
	for _, p := range slices.SortedFunc(slices.Values(policies), func(a, b Policy) int { return cmp.Compare(a.Name, b.Name) }) {
		names, _ := NamesOf(p.Pattern)
		switch problems := append(CheckPolicy(p, Version{}), CheckPolicyQueues(names)...); {
		case p.Operator:
			inv.OperatorPolicies = append(inv.OperatorPolicies, p)
		case len(p.OtherKeys()) > 0, p.ApplyTo == ApplyToExchanges, len(problems.AtLeast(Ignored)) > 0:
			inv.Policies = append(inv.Policies, p)
		default:
			inv.TTLPolicies = append(inv.TTLPolicies, p)
		}
	}
}

// typed reports whether the queue and its bindings pass the rules of a typed queue.
func (q BoundQueue) typed() bool {
	problems := CheckQueue(q.Queue, Version{})
	for _, b := range q.Bindings {
		problems = append(problems, CheckBinding(b)...)
	}
	return (q.Type == Classic || q.Type == Quorum) && !q.AutoDelete && len(problems.AtLeast(Ignored)) == 0
}

// findRoute sets Path if the queue is the end of a dead-letter path, and nothing else.
func (q *BoundQueue) findRoute(exchanges map[string]Exchange, targets map[Value]bool, s Snapshot) bool {
	if !q.Durable || len(q.Bindings) == 0 {
		return false
	}
	x := exchanges[q.Bindings[0].Source]
	p, ok := PathOf(x, q.Bindings)
	rest := q.Arguments.With(Table{MessageTTL.Argument(): "", MaxLength.Argument(): "", MaxLengthBytes.Argument(): ""})
	if !ok || len(rest) > 0 && !rest.Equal(KeepingArguments(q.Type, s.Version)) {
		return false
	}
	if !x.Arguments[ArgRouteExchange].IsSet() {
		key, _ := p.TargetKey().Text()
		// A key that cannot be given to a dead letter, or that decides nothing, marks another design.
		plain := x.Type == Direct || key == "" || x.Type == Topic && !strings.ContainsAny(key, "*#")
		if !plain || !targets[String(x.Name)] || strings.HasPrefix(x.Name, "amq.") || notAdoptable(x.Name, x.Arguments) != "" || InForce(q.Queue, s.Policies, s.Version).DeadLetters() {
			return false
		}
	}
	q.Path = p
	return true
}
