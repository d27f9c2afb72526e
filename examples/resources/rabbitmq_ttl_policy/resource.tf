resource "rabbitmq_dead_letter_route" "orders" {
  exchange    = "orders.dlx"
  queue       = "orders.dead"
  routing_key = "dead"
}

# The orders service declares these queues itself, with no arguments.
resource "rabbitmq_ttl_policy" "orders" {
  name        = "orders"
  queues      = ["orders.eu", "orders.us"]
  message_ttl = "20s"
  dead_letter = rabbitmq_dead_letter_route.orders.target
}

# Every quorum queue under jobs. gives a message five more deliveries after the first.
resource "rabbitmq_ttl_policy" "jobs" {
  name           = "jobs"
  pattern        = "^jobs\\."
  apply_to       = "quorum_queues"
  delivery_limit = 5
  dead_letter    = rabbitmq_dead_letter_route.orders.target
}
