import {
  to       = rabbitmq_ttl_policy.orders
  identity = { vhost = "/", name = "orders" }
}
