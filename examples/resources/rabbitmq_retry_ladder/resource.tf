resource "rabbitmq_retry_ladder" "emails" {
  name   = "emails"
  delays = ["5s", "30s", "5m"]
}

resource "rabbitmq_ttl_queue" "emails" {
  name        = "emails"
  dead_letter = rabbitmq_retry_ladder.emails.target
  bindings    = [{ exchange = "amq.topic", routing_key = "email.*" }]
}
