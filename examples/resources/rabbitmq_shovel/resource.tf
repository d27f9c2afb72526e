resource "rabbitmq_queue" "outbox" {
  name = "outbox"

  settings {
    durable = true
  }
}

locals {
  # A URI without a host is this broker. Another one is amqps://user:password@host/vhost.
  here = "amqp:///${replace(urlencode(rabbitmq_queue.outbox.vhost), "+", "%20")}"
}

resource "rabbitmq_shovel" "outbox" {
  name = "outbox"

  info {
    source_uri           = local.here
    source_queue         = rabbitmq_queue.outbox.name
    destination_uri      = local.here
    destination_exchange = "amq.topic"
  }
}
