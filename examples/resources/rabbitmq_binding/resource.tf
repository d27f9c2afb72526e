resource "rabbitmq_queue" "orders" {
  name = "orders"

  settings {
    durable = true
  }
}

resource "rabbitmq_binding" "orders" {
  source           = "amq.topic"
  destination      = rabbitmq_queue.orders.name
  destination_type = "queue"
  routing_key      = "order.*"
}
