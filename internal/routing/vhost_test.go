package routing

import (
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// vhost builds a snapshot for a test.
type vhost struct{ topology.Snapshot }

func newVhost() *vhost {
	return &vhost{topology.Snapshot{Version: topology.Version{Major: 4, Minor: 2}}}
}

// table reads keys and values in turn.
func table(pairs ...any) topology.Table {
	t := topology.Table{}
	for i := 0; i < len(pairs); i += 2 {
		switch v := pairs[i+1].(type) {
		case string:
			t[pairs[i].(string)] = topology.String(v)
		case int:
			t[pairs[i].(string)] = topology.Int(int64(v))
		default:
			t[pairs[i].(string)] = v.(topology.Value)
		}
	}
	return t
}

const (
	dlx = "x-dead-letter-exchange"
	dlk = "x-dead-letter-routing-key"
	ttl = "x-message-ttl"
)

func (v *vhost) queue(name string, arguments ...any) *vhost {
	v.Queues = append(v.Queues, topology.Queue{Name: name, Type: topology.Classic, Durable: true, Arguments: table(arguments...)})
	return v
}

func (v *vhost) exchange(name string, t topology.ExchangeType, arguments ...any) *vhost {
	v.Exchanges = append(v.Exchanges, topology.Exchange{Name: name, Type: t, Durable: true, Arguments: table(arguments...)})
	return v
}

func (v *vhost) bind(source, queue, key string, arguments ...any) *vhost {
	v.Bindings = append(v.Bindings, topology.Binding{Source: source, Destination: queue, RoutingKey: key, Arguments: table(arguments...)})
	return v
}

func (v *vhost) chain(source, exchange, key string, arguments ...any) *vhost {
	v.bind(source, exchange, key, arguments...)
	v.Bindings[len(v.Bindings)-1].ToExchange = true
	return v
}

func (v *vhost) byReason(source, queue, reason string, arguments ...any) *vhost {
	return v.bind(source, queue, "", append(arguments, "x-match", "all-with-x", topology.HeaderLastDeathReason, reason)...)
}

func (v *vhost) policy(name, pattern string, priority int64, definition ...any) *vhost {
	v.Policies = append(v.Policies, topology.Policy{Name: name, Pattern: pattern, ApplyTo: "all", Priority: priority, Definition: table(definition...)})
	return v
}
