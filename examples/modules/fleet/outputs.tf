output "exchange" {
  description = "The exchange to publish to."
  value       = rabbitmq_exchange.events.name
}

output "services" {
  description = "For each service, the queue to consume and the queue where its failures end up."
  value = {
    for name, queue in rabbitmq_ttl_queue.service : name => { queue = queue.name, failures = local.dead_letters[name].queue }
  }
}
