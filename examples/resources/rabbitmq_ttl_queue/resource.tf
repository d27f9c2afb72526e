resource "rabbitmq_dead_letter_route" "orders" {
  exchange    = "orders.dlx"
  queue       = "orders.dead"
  routing_key = "dead"
}

# An order that nobody takes within 20 seconds moves to orders.dead.
resource "rabbitmq_ttl_queue" "orders" {
  name        = "orders"
  message_ttl = "20s"
  dead_letter = rabbitmq_dead_letter_route.orders.target
  bindings    = [{ exchange = "amq.topic", routing_key = "order.*" }]
}

# A payment gets five more deliveries after the first, then moves there too.
resource "rabbitmq_ttl_queue" "payments" {
  name           = "payments"
  type           = "quorum"
  delivery_limit = 5
  dead_letter    = rabbitmq_dead_letter_route.orders.target
}

# What the orders service must pass to queue.declare.
output "orders_arguments" {
  value = rabbitmq_ttl_queue.orders.declare_arguments
}
