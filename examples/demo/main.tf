terraform {
  required_providers {
    rabbitmq = {
      source = "terraformproviderrabbitmq/rabbitmq"
    }
  }
}

# Reads RABBITMQ_ENDPOINT, RABBITMQ_USERNAME and RABBITMQ_PASSWORD.
provider "rabbitmq" {}

resource "rabbitmq_dead_letter_route" "orders" {
  exchange    = "orders.dlx"
  queue       = "orders.dead"
  routing_key = "dead"
}

resource "rabbitmq_ttl_queue" "orders" {
  name        = "orders"
  message_ttl = "2s"
  dead_letter = rabbitmq_dead_letter_route.orders.target
  bindings    = [{ exchange = "amq.topic", routing_key = "order.*" }]
}
