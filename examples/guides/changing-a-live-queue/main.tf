# Editing message_ttl rebuilds this queue and carries its messages over.
resource "rabbitmq_ttl_queue" "reports" {
  name          = "reports"
  message_ttl   = "6h"
  allow_rebuild = true
}

# This queue has no settings of its own, so the policy can change them under its consumers.
resource "rabbitmq_ttl_queue" "prices" {
  name = "prices"
}

resource "rabbitmq_ttl_policy" "prices" {
  name        = "prices"
  queues      = [rabbitmq_ttl_queue.prices.name]
  message_ttl = "5s"
}
