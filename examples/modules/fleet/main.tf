resource "rabbitmq_exchange" "events" {
  vhost = var.vhost
  name  = var.exchange

  settings {
    type    = "topic"
    durable = true
  }
}

resource "rabbitmq_retry_ladder" "service" {
  for_each = { for name, service in var.services : name => service if length(service.retries) > 0 }

  vhost      = var.vhost
  name       = each.key
  delays     = each.value.retries
  queue_type = var.queue_type
}

resource "rabbitmq_dead_letter_route" "service" {
  for_each = { for name, service in var.services : name => service if length(service.retries) == 0 }

  vhost       = var.vhost
  exchange    = "${var.exchange}.dlx"
  routing_key = each.key
  queue       = "${each.key}.dead"
  queue_type  = var.queue_type
}

locals {
  dead_letters = merge(
    { for name, ladder in rabbitmq_retry_ladder.service : name => { target = ladder.target, queue = ladder.parking_queue } },
    { for name, route in rabbitmq_dead_letter_route.service : name => { target = route.target, queue = route.queue } },
  )
}

resource "rabbitmq_ttl_queue" "service" {
  for_each = var.services

  vhost       = var.vhost
  name        = each.key
  type        = var.queue_type
  message_ttl = each.value.message_ttl
  max_length  = each.value.max_length
  dead_letter = local.dead_letters[each.key].target
  bindings    = [for topic in each.value.topics : { exchange = rabbitmq_exchange.events.name, routing_key = topic }]
}
