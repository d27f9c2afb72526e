resource "rabbitmq_ttl_queue" "orders" {
  name = "orders"
}

resource "rabbitmq_ttl_policy" "orders" {
  name        = "orders"
  queues      = [rabbitmq_ttl_queue.orders.name]
  message_ttl = "90s"
}

data "rabbitmq_queue" "orders" {
  name       = rabbitmq_ttl_queue.orders.name
  depends_on = [rabbitmq_ttl_policy.orders]
}

# "1m30s, from policy"
output "orders_ttl" {
  value = "${data.rabbitmq_queue.orders.message_ttl}, from ${data.rabbitmq_queue.orders.sources.message_ttl.origin}"
}
