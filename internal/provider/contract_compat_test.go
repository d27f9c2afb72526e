package provider_test

import (
	"maps"
	"net/url"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const (
	inNamed        = "vhost = local.in[count.index].vhost\n name = local.in[count.index].name\n"
	inGrant        = "vhost = local.in[count.index].vhost\n user = local.in[count.index].name\n"
	identityByUser = `{ vhost = %[1]s, user = %[2]s }`
	// localURI names the test's vhost. Without a host, the broker connects within itself.
	localURI   = `"amqp:///${replace(urlencode(local.vhost), "+", "%20")}"`
	policyBody = inNamed + `policy {
		pattern    = "^${count.index}"
		priority   = local.in[count.index].n
		apply_to   = "queues"
		definition = { message-ttl = local.in[count.index].ttl, max-length = local.in[count.index].n }
	}`
)

func cleanUpAt(prefix string) func(*acctest.Vhost, string) {
	return func(v *acctest.Vhost, name string) { v.DeleteAfterTest(prefix + url.PathEscape(name)) }
}

func makeUser(v *acctest.Vhost, name string) {
	cleanUpAt("users/")(v, name)
	v.API("PUT", "users/"+url.PathEscape(name), acctest.JSON{"password_hash": "", "tags": ""})
}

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
		"rabbitmq_policy":          {body: policyBody, identity: identityByName, remove: deleteAt("policies/%v/")},
		"rabbitmq_operator_policy": {body: policyBody, identity: identityByName, remove: deleteAt("operator-policies/%v/")},
		"rabbitmq_vhost": {
			body: `name = local.in[count.index].name
				description = local.in[count.index].key
				max_queues  = local.in[count.index].n`,
			identity: `{ name = %[2]s }`, global: true, remove: deleteAt("vhosts/"), prepare: cleanUpAt("vhosts/"),
		},
		"rabbitmq_user": {
			body: `name = local.in[count.index].name
				password_wo  = local.in[count.index].ttl
				tags         = count.index == 0 ? null : ["management"]
				max_channels = local.in[count.index].n`,
			identity: `{ name = %[2]s }`, global: true, remove: deleteAt("users/"), prepare: cleanUpAt("users/"),
		},
		"rabbitmq_permissions": {
			body: inGrant + `permissions {
				configure = ""
				write     = local.in[count.index].key
				read      = ".*"
			}`,
			identity: identityByUser, global: true, remove: deleteAt("permissions/%v/"), prepare: makeUser,
		},
		"rabbitmq_topic_permissions": {
			body: inGrant + `permissions {
				exchange = local.in[count.index].name
				write    = local.in[count.index].key
				read     = ".*"
			}`,
			identity: identityByUser, global: true, remove: deleteAt("topic-permissions/%v/"), prepare: makeUser,
		},
		"rabbitmq_shovel": {
			body: inNamed + `info {
				source_uri            = ` + localURI + `
				source_exchange       = "amq.topic"
				source_exchange_key   = local.in[count.index].key
				source_prefetch_count = local.in[count.index].n
				destination_uri       = ` + localURI + `
				destination_exchange  = "amq.fanout"
			}`,
			secret: true, remove: deleteAt("parameters/shovel/%v/"),
		},
		"rabbitmq_federation_upstream": {
			body: inNamed + `definition {
				uri      = ` + localURI + `
				exchange = local.in[count.index].key
				max_hops = local.in[count.index].n
			}`,
			secret: true, remove: deleteAt("parameters/federation-upstream/%v/"),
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
