package topology

import "maps"

// Origin says where a setting in force comes from.
type Origin string

// The origins.
const (
	FromArgument       Origin = "argument"
	FromPolicy         Origin = "policy"
	FromOperatorPolicy Origin = "operator policy"
	FromDefault        Origin = "default"
)

// DefaultDeliveryLimit is the limit of a quorum queue that sets none, from RabbitMQ 4.0.
const DefaultDeliveryLimit = 20

// Source is a setting's value and where it comes from.
type Source struct {
	Value  Value
	Origin Origin
	// Policy names the policy or operator policy, where that is the origin.
	Policy string
}

// Effective is what a queue does once arguments, policies and defaults are weighed.
type Effective struct {
	Type QueueType
	// Policy and OperatorPolicy are the ones that apply; their Name is empty where none does.
	Policy, OperatorPolicy Policy
	Sources                map[Setting]Source
	version                Version
}

// InForce works out the settings in force on a queue. policies holds operator policies too.
func InForce(q Queue, policies []Policy, v Version) Effective {
	e := Effective{Type: q.Type, Sources: map[Setting]Source{}, version: v}
	if found := Contenders(q, policies, false, v); len(found) > 0 {
		e.Policy = found[0]
	}
	if found := Contenders(q, policies, true, v); len(found) > 0 {
		e.OperatorPolicy = found[0]
	}
	for _, s := range AllSettings {
		argument := Source{Value: q.Arguments[s.Argument()], Origin: FromArgument}
		policy := Source{e.Policy.Definition[s.Key()], FromPolicy, e.Policy.Name}
		operator := Source{e.OperatorPolicy.Definition[s.Key()], FromOperatorPolicy, e.OperatorPolicy.Name}
		if s.IsLimit() {
			policy = e.lower(policy, operator)
		} else {
			policy = first(operator, policy)
		}
		if winner := e.weigh(s, argument, policy); winner.Value.IsSet() {
			e.Sources[s] = winner
		}
	}
	if _, ok := e.Value(DeliveryLimit).Int(); !ok && q.Type == Quorum && v.AtLeast(4, 0) && e.Value(DeliveryLimit) != Unknown {
		e.Sources[DeliveryLimit] = Source{Value: Int(DefaultDeliveryLimit), Origin: FromDefault}
	}
	return e
}

func (e Effective) weigh(s Setting, argument, policy Source) Source {
	switch {
	case e.Type == Stream, e.Type == Quorum && (s == Overflow || s == Expires && e.version.Before(4, 0)):
		return first(policy, argument)
	case s.IsLimit():
		return e.lower(argument, policy)
	default:
		return first(argument, policy)
	}
}

func first(a, b Source) Source {
	if a.Value.IsSet() {
		return a
	}
	return b
}

// lower picks the stricter limit. From 4.0 a negative delivery limit means "none", so it loses.
func (e Effective) lower(a, b Source) Source {
	x, aOK := a.Value.Int()
	y, bOK := b.Value.Int()
	switch {
	case a.Value == Unknown || !b.Value.IsSet():
		return a
	case b.Value == Unknown || !aOK:
		return b
	case !bOK:
		return a
	case !e.version.Before(4, 0) && (x < 0) != (y < 0):
		if x < 0 {
			return b
		}
		return a
	case y < x:
		return b
	}
	return a
}

// Value returns the value given for the setting by whatever wins.
func (e Effective) Value(s Setting) Value { return e.Sources[s].Value }

// Limit returns a numeric setting, if it limits anything.
func (e Effective) Limit(s Setting) (int64, bool) {
	n, ok := e.Value(s).Int()
	if ok && n < 0 {
		// 3.13 takes a negative delivery limit as already reached.
		return 0, e.version.Before(4, 0)
	}
	return n, ok
}

// Overflow returns what the queue really does when it is full.
func (e Effective) Overflow() string {
	mode, ok := e.Value(Overflow).Text()
	if !ok || e.Type == Quorum && mode == RejectPublishDLX {
		return DropHead
	}
	return mode
}

// DeadLetters reports whether the queue has a dead-letter exchange.
func (e Effective) DeadLetters() bool { return e.Value(DeadLetterExchange).IsSet() }

// AtLeastOnce reports whether the queue really holds dead letters until their target confirms them.
func (e Effective) AtLeastOnce() bool {
	return e.Type == Quorum && e.Value(DeadLetterStrategy).Is(AtLeastOnce) && e.DeadLetters() && e.Overflow() == RejectPublish
}

// Honoured returns Sources with what the queue really does in place of values that it accepts and does not honour.
func (e Effective) Honoured() map[Setting]Source {
	sources := maps.Clone(e.Sources)
	if mode := e.Value(Overflow); mode.IsSet() && !mode.Is(e.Overflow()) {
		sources[Overflow] = Source{Value: String(e.Overflow()), Origin: FromDefault}
	}
	if e.Value(DeadLetterStrategy).Is(AtLeastOnce) && !e.AtLeastOnce() {
		sources[DeadLetterStrategy] = Source{Value: String(AtMostOnce), Origin: FromDefault}
	}
	if !e.DeadLetters() {
		delete(sources, DeadLetterRoutingKey)
	}
	limit := sources[DeliveryLimit]
	if n, limited := e.Limit(DeliveryLimit); limited {
		limit.Value = Int(n)
		sources[DeliveryLimit] = limit
	} else if _, ok := limit.Value.Int(); !ok {
		delete(sources, DeliveryLimit)
	}
	return sources
}
