resource "rabbitmq_dead_letter_route" "dead" {
  vhost       = local.vhost
  exchange    = "dlx"
  queue       = "dead"
  routing_key = "dead"
  message_ttl = "7d"
  max_length  = 100
}

resource "rabbitmq_dead_letter_route" "late" {
  vhost    = local.vhost
  exchange = "sorted"
  queue    = "late"
  reasons  = ["expired"]
}

resource "rabbitmq_ttl_queue" "orders" {
  vhost         = local.vhost
  name          = "orders"
  type          = "quorum"
  message_ttl   = 20000
  dead_letter   = rabbitmq_dead_letter_route.dead.target
  arguments     = { n = 5, s = "5", b = true }
  bindings      = [{ exchange = "amq.headers", arguments = { x-match = "any", n = 5 } }]
  allow_rebuild = true

  timeouts {
    update = "2h"
  }
}

resource "rabbitmq_retry_ladder" "mail" {
  vhost  = local.vhost
  name   = "mail"
  delays = ["5s", "1m"]
}

resource "rabbitmq_ttl_queue" "mail" {
  vhost       = local.vhost
  name        = "mail"
  dead_letter = rabbitmq_retry_ladder.mail.target
}

resource "rabbitmq_exchange" "events" {
  vhost = local.vhost
  name  = "events"

  settings {
    type    = "topic"
    durable = true
  }
}

resource "rabbitmq_queue" "app" {
  vhost = local.vhost
  name  = "app"

  settings {
    durable = true
  }
}

resource "rabbitmq_binding" "app" {
  vhost            = local.vhost
  source           = rabbitmq_exchange.events.name
  destination      = rabbitmq_queue.app.name
  destination_type = "queue"
  routing_key      = "#"
}

resource "rabbitmq_ttl_policy" "app" {
  vhost       = local.vhost
  name        = "app"
  queues      = [rabbitmq_queue.app.name]
  message_ttl = "1h"
}
