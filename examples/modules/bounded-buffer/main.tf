resource "rabbitmq_dead_letter_route" "spill" {
  count = var.when_full == "spill" ? 1 : 0

  vhost      = var.vhost
  exchange   = "${var.name}.spill"
  queue      = "${var.name}.spill"
  queue_type = var.queue_type
}

resource "rabbitmq_ttl_queue" "this" {
  vhost       = var.vhost
  name        = var.name
  type        = var.queue_type
  max_length  = var.max_length
  overflow    = var.when_full == "reject" ? "reject-publish" : "drop-head"
  dead_letter = one(rabbitmq_dead_letter_route.spill[*].target)
  bindings    = var.bindings
}
