resource "rabbitmq_queue" "orders" {
  name = "orders"

  settings {
    durable = true
    arguments = {
      x-queue-type = "quorum"
      x-max-length = 100000
      x-overflow   = "reject-publish"
    }
  }
}
