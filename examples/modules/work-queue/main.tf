resource "rabbitmq_retry_ladder" "this" {
  vhost      = var.vhost
  name       = var.name
  delays     = var.delays
  queue_type = var.queue_type
}

resource "rabbitmq_ttl_queue" "this" {
  vhost       = var.vhost
  name        = var.name
  type        = var.queue_type
  message_ttl = var.message_ttl
  bindings    = var.bindings

  dead_letter          = rabbitmq_retry_ladder.this.target
  dead_letter_strategy = var.queue_type == "quorum" ? "at-least-once" : null
  overflow             = var.queue_type == "quorum" ? "reject-publish" : null
}
