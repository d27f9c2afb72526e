import {
  to       = rabbitmq_ttl_queue.orders
  identity = { vhost = "/", name = "orders" }
}
