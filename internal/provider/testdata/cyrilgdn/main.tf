# The state files beside this one were written by cyrilgdn/rabbitmq 1.10.1 for this configuration,
# with local.vhost set to "takeover-vhost" and local.user to "takeover-user".

resource "rabbitmq_vhost" "main" {
  name            = local.vhost
  description     = "Orders"
  max_connections = 100
  max_queues      = "50"
}

resource "rabbitmq_vhost" "quorum" {
  name               = "${local.vhost}-quorum"
  default_queue_type = "quorum"
}

resource "rabbitmq_user" "app" {
  name     = local.user
  password = "takeover-secret"
  tags     = ["monitoring", "management"]
}

resource "rabbitmq_user" "bare" {
  name     = "${local.user}-bare"
  password = ""
  tags     = []
}

data "rabbitmq_default_user" "me" {}

resource "rabbitmq_permissions" "me" {
  user  = data.rabbitmq_default_user.me.username
  vhost = rabbitmq_vhost.main.name
  permissions {
    configure = ".*"
    write     = ".*"
    read      = ".*"
  }
}

resource "rabbitmq_permissions" "app" {
  user  = rabbitmq_user.app.name
  vhost = rabbitmq_vhost.main.name
  permissions {
    configure = ""
    write     = "^events$"
    read      = ".*"
  }
}

resource "rabbitmq_permissions" "none" {
  user  = rabbitmq_user.bare.name
  vhost = rabbitmq_vhost.main.name
  permissions {
    configure = ""
    write     = ""
    read      = ""
  }
}

resource "rabbitmq_topic_permissions" "app" {
  user  = rabbitmq_user.app.name
  vhost = rabbitmq_vhost.main.name
  permissions {
    exchange = "amq.topic"
    write    = "^order"
    read     = ".*"
  }
  permissions {
    exchange = rabbitmq_exchange.events.name
    write    = ".*"
    read     = ""
  }
}

resource "rabbitmq_exchange" "events" {
  name  = "events"
  vhost = rabbitmq_permissions.me.vhost
  settings {
    type      = "topic"
    durable   = true
    arguments = { alternate-exchange = "amq.fanout", weight = 5 }
  }
}

resource "rabbitmq_exchange" "headers" {
  name  = "by header"
  vhost = rabbitmq_permissions.me.vhost
  settings {
    type = "headers"
  }
}

resource "rabbitmq_queue" "bare" {
  name  = "bare"
  vhost = rabbitmq_permissions.me.vhost
  settings {
    durable = true
  }
}

resource "rabbitmq_queue" "empty" {
  name  = "empty"
  vhost = rabbitmq_permissions.me.vhost
  settings {
    durable     = true
    auto_delete = true
    arguments   = {}
  }
}

resource "rabbitmq_queue" "json" {
  name  = "orders"
  vhost = rabbitmq_permissions.me.vhost
  settings {
    durable        = true
    arguments_json = <<-JSON
      { "x-message-ttl": 5184000000, "x-dead-letter-exchange": "amq.fanout", "x-single-active-consumer": true }
    JSON
  }
}

resource "rabbitmq_queue" "strings" {
  name  = "strings"
  vhost = rabbitmq_permissions.me.vhost
  settings {
    durable   = true
    arguments = { x-queue-type = "quorum", x-delivery-limit = 5 }
  }
}

resource "rabbitmq_queue" "by_default" {
  name  = "by-default"
  vhost = rabbitmq_vhost.quorum.name
  settings {
    durable   = true
    arguments = { note = "1" }
  }
}

resource "rabbitmq_binding" "key" {
  vhost            = rabbitmq_permissions.me.vhost
  source           = rabbitmq_exchange.events.name
  destination      = rabbitmq_queue.json.name
  destination_type = "queue"
  routing_key      = "order.#"
}

resource "rabbitmq_binding" "exchange" {
  vhost            = rabbitmq_permissions.me.vhost
  source           = "amq.fanout"
  destination      = rabbitmq_exchange.headers.name
  destination_type = "exchange"
}

resource "rabbitmq_binding" "strings" {
  vhost            = rabbitmq_permissions.me.vhost
  source           = rabbitmq_exchange.headers.name
  destination      = rabbitmq_queue.bare.name
  destination_type = "queue"
  arguments        = { x-match = "all", n = 1 }
}

resource "rabbitmq_binding" "json" {
  vhost            = rabbitmq_permissions.me.vhost
  source           = rabbitmq_exchange.headers.name
  destination      = rabbitmq_queue.bare.name
  destination_type = "queue"
  arguments_json   = "{ \"x-match\": \"all\", \"n\": 1.0 }"
}

resource "rabbitmq_policy" "ttl" {
  name  = "ttl"
  vhost = rabbitmq_permissions.me.vhost
  policy {
    pattern    = "^bare$"
    priority   = 0
    apply_to   = "queues"
    definition = { message-ttl = 600000, dead-letter-exchange = "amq.direct", overflow = "reject-publish" }
  }
}

resource "rabbitmq_operator_policy" "cap" {
  name  = "cap"
  vhost = rabbitmq_permissions.me.vhost
  policy {
    pattern    = ""
    priority   = 1
    apply_to   = "queues"
    definition = { max-length = "100000" }
  }
}

resource "rabbitmq_shovel" "move" {
  name  = "move"
  vhost = rabbitmq_permissions.me.vhost
  info {
    source_uri                     = "amqp:///${local.vhost}"
    source_exchange                = "amq.direct"
    source_exchange_key            = "move"
    source_delete_after            = "1000"
    prefetch_count                 = 10
    destination_uri                = "amqp:///${local.vhost}"
    destination_queue              = rabbitmq_queue.bare.name
    destination_publish_properties = { app_id = "shovel" }
  }
}

resource "rabbitmq_federation_upstream" "up" {
  name  = "up"
  vhost = rabbitmq_permissions.me.vhost
  definition {
    uri         = "amqp:///${local.vhost}-quorum"
    message_ttl = 60000
  }
}

data "rabbitmq_vhost" "main" {
  name = rabbitmq_vhost.main.id
}

data "rabbitmq_user" "app" {
  name = rabbitmq_user.app.id
}

data "rabbitmq_exchange" "events" {
  name       = rabbitmq_exchange.events.name
  vhost      = rabbitmq_vhost.main.name
  depends_on = [rabbitmq_exchange.events]
}

output "read" {
  value = join(" ", [
    data.rabbitmq_vhost.main.id,
    join(",", data.rabbitmq_user.app.tags),
    data.rabbitmq_exchange.events.id,
    data.rabbitmq_exchange.events.settings[0].arguments["alternate-exchange"],
    rabbitmq_binding.key.id,
    rabbitmq_federation_upstream.up.component,
  ])
}
