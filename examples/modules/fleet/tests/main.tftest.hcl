variables {
  exchange   = "shop"
  queue_type = "classic"
  services = {
    billing = { topics = ["order.paid"], retries = ["10s", "5m"] }
    search  = { topics = ["product.#"], message_ttl = "1h" }
    stats   = { topics = ["order.*", "product.*"], max_length = 10000 }
  }
}

run "each_service_has_its_own_failures" {
  assert {
    condition     = [for service in output.services : service.failures] == ["billing.parked", "search.dead", "stats.dead"]
    error_message = "A service with retries must park its failures, and the others must dead-letter them."
  }

  assert {
    condition     = length(rabbitmq_ttl_queue.service["stats"].bindings) == 2
    error_message = "Each topic must be a binding."
  }
}
