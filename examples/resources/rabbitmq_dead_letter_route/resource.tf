# Takes every dead letter, and keeps it for two weeks.
resource "rabbitmq_dead_letter_route" "mail" {
  exchange    = "mail.dlx"
  queue       = "mail.dead"
  message_ttl = "14d"
}

# Two routes share one exchange and sort its dead letters by why they died.
resource "rabbitmq_dead_letter_route" "timed_out" {
  exchange = "orders.dlx"
  queue    = "orders.timed-out"
  reasons  = ["expired"]
}

resource "rabbitmq_dead_letter_route" "failed" {
  exchange = rabbitmq_dead_letter_route.timed_out.exchange
  queue    = "orders.failed"
  reasons  = ["rejected", "maxlen", "delivery_limit"]
}

resource "rabbitmq_ttl_queue" "orders" {
  name        = "orders"
  message_ttl = "15m"
  dead_letter = rabbitmq_dead_letter_route.failed.target
}
