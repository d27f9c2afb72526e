# This stands for a queue that an application declares.
resource "rabbitmq_queue" "invoices" {
  name = "invoices"

  settings {
    durable = true
  }
}

resource "rabbitmq_retry_ladder" "invoices" {
  name   = "invoices"
  delays = ["1m", "1m", "1h"]
}

resource "rabbitmq_ttl_policy" "invoices" {
  name        = "invoices"
  queues      = [rabbitmq_queue.invoices.name]
  dead_letter = rabbitmq_retry_ladder.invoices.target
}

resource "rabbitmq_binding" "retries" {
  source           = rabbitmq_retry_ladder.invoices.return_exchange
  destination      = rabbitmq_queue.invoices.name
  destination_type = "queue"
}
