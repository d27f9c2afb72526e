package topology

import (
	"slices"
)

// ArgRouteExchange marks an exchange that a route made, and that the last route to leave removes.
// The broker does not compare it when an application redeclares the exchange.
const ArgRouteExchange = "x-terraform-dead-letter-route"

// HeaderLastDeathReason is the header that tells why a message was last dead-lettered.
const HeaderLastDeathReason = "x-last-death-reason"

// Path is the way into a dead-letter route's queue.
type Path struct {
	Exchange string
	Type     ExchangeType
	// RoutingKey is a string, or unset.
	RoutingKey Value
	Reasons    []string
}

// WithDefaults fills in what follows from the rest: the exchange type, and "#" as a topic's key.
func (p Path) WithDefaults() Path {
	switch {
	case p.Type == Topic && !p.RoutingKey.IsSet():
		p.RoutingKey = String("#")
	case p.Type != "":
	case len(p.Reasons) > 0:
		p.Type = Headers
	case p.RoutingKey.IsSet():
		p.Type = Direct
	default:
		p.Type = Fanout
	}
	return p
}

// TargetKey returns the dead-letter routing key that leads down the path. It is unset where any key does.
func (p Path) TargetKey() Value {
	if p.Type == Topic && p.RoutingKey.Is("#") {
		return ""
	}
	return p.RoutingKey
}

// NewExchange returns the exchange as a route declares it.
func (p Path) NewExchange(vhost string) Exchange {
	return Exchange{Vhost: vhost, Name: p.Exchange, Type: p.Type, Durable: true, Arguments: Table{ArgRouteExchange: Bool(true)}}
}

// Bindings returns the bindings that lead down the path to the queue.
func (p Path) Bindings(vhost, queue string) []Binding {
	key, _ := p.RoutingKey.Text()
	b := Binding{Vhost: vhost, Source: p.Exchange, Destination: queue, RoutingKey: key}
	if len(p.Reasons) == 0 {
		return []Binding{b}
	}
	var bindings []Binding
	for _, reason := range p.Reasons {
		b.Arguments = reasonArguments(reason)
		bindings = append(bindings, b)
	}
	return bindings
}

func reasonArguments(reason string) Table {
	return Table{"x-match": String("all-with-x"), HeaderLastDeathReason: String(reason)}
}

// PathOf is the inverse of Path.Bindings. It fails if no route would make exactly these bindings.
func PathOf(x Exchange, bindings []Binding) (Path, bool) {
	if len(bindings) == 0 || !slices.Contains([]ExchangeType{Direct, Fanout, Topic, Headers}, x.Type) {
		return Path{}, false
	}
	p := Path{Exchange: x.Name, Type: x.Type}
	if key := bindings[0].RoutingKey; key != "" || x.Type == Direct || x.Type == Topic {
		p.RoutingKey = String(key)
	}
	for _, reason := range AllReasons {
		if x.Type == Headers && slices.ContainsFunc(bindings, func(b Binding) bool { return b.Arguments.Equal(reasonArguments(reason)) }) {
			p.Reasons = append(p.Reasons, reason)
		}
	}
	made := p.Bindings(x.Vhost, bindings[0].Destination)
	return p, len(made) == len(bindings) && len(Without(made, bindings)) == 0
}

// KeepingArguments returns the arguments that stop a queue of the type from dropping messages that
// are looked at again and again: from 4.0, each look counts toward a quorum queue's default delivery limit.
func KeepingArguments(t QueueType, v Version) Table {
	if t == Quorum && v.AtLeast(4, 0) {
		return Table{DeliveryLimit.Argument(): Int(-1)}
	}
	return Table{}
}
