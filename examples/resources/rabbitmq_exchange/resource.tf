resource "rabbitmq_exchange" "unrouted" {
  name = "events.unrouted"

  settings {
    type     = "fanout"
    durable  = true
    internal = true
  }
}

resource "rabbitmq_exchange" "events" {
  name = "events"

  settings {
    type               = "topic"
    durable            = true
    alternate_exchange = rabbitmq_exchange.unrouted.name
  }
}
