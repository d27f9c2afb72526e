package provider_test

import (
	"maps"
	"net/url"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const inNamed = "vhost = local.in[count.index].vhost\n name = local.in[count.index].name\n"

func deleteAt(prefix string) func(*acctest.Vhost, string) {
	return func(v *acctest.Vhost, name string) { v.API("DELETE", prefix+url.PathEscape(name), nil) }
}

// The types that cyrilgdn/rabbitmq also has.
func init() {
	maps.Copy(contracts, map[string]contract{
		"rabbitmq_queue": {
			body: inNamed + `settings {
				durable   = true
				arguments = { x-message-ttl = local.in[count.index].ttl, x-max-length = local.in[count.index].n, note = local.in[count.index].key }
			}`,
			identity: identityByName, remove: deleteQueue,
		},
		"rabbitmq_exchange": {
			body: inNamed + `dynamic "settings" {
				for_each = local.in[count.index].n > 0 ? [1] : []
				content {
					type               = "topic"
					alternate_exchange = "amq.fanout"
					arguments          = { note = local.in[count.index].key }
				}
			}`,
			identity: identityByName, remove: deleteAt("exchanges/%v/"),
		},
		"rabbitmq_binding": {
			body: `vhost = local.in[count.index].vhost
				source           = local.in[count.index].name
				destination      = local.in[count.index].name
				destination_type = "queue"
				routing_key      = local.in[count.index].key
				arguments_json   = count.index == 0 ? null : jsonencode({ n = local.in[count.index].n })`,
			identity: `{ vhost = %[1]s, source = %[2]s, destination = %[2]s, destination_type = "queue", properties_key = "a.%23" }`,
			prepare: func(v *acctest.Vhost, name string) {
				v.DeclareExchange(name, topology.Topic)
				v.DeclareQueue(name, topology.Classic, nil)
			},
			remove: func(v *acctest.Vhost, name string) {
				deleteQueue(v, name)
				v.DeclareQueue(name, topology.Classic, nil)
			},
		},
	})
}
