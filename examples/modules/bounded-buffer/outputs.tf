output "queue" {
  description = "The queue to consume."
  value       = rabbitmq_ttl_queue.this.name
}

output "spill_queue" {
  description = "The queue of messages that did not fit. Null unless when_full is spill."
  value       = one(rabbitmq_dead_letter_route.spill[*].queue)
}
