locals {
  quorum = var.queue_type == "quorum"
}

# Consumers read this queue. Each message arrives with its own routing key.
resource "rabbitmq_dead_letter_route" "due" {
  vhost      = var.vhost
  exchange   = "${var.name}.due"
  queue      = var.name
  queue_type = var.queue_type
}

# Nothing consumes this queue, so every message expires.
resource "rabbitmq_ttl_queue" "delay" {
  vhost       = var.vhost
  name        = "${var.name}.delay"
  type        = var.queue_type
  message_ttl = var.timeout
  bindings    = var.bindings

  dead_letter          = rabbitmq_dead_letter_route.due.target
  dead_letter_strategy = local.quorum ? "at-least-once" : null
  overflow             = local.quorum ? "reject-publish" : null
}
