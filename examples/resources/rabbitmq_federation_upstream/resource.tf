resource "rabbitmq_federation_upstream" "central" {
  name = "central"

  definition {
    # A URI without a host is this broker. Another one is amqps://user:password@host/vhost.
    uri     = "amqp:///central"
    expires = 3600000
  }
}

resource "rabbitmq_policy" "federate" {
  name = "federate"

  policy {
    pattern    = "^federated\\."
    priority   = 0
    apply_to   = "exchanges"
    definition = { federation-upstream = rabbitmq_federation_upstream.central.name }
  }
}
