output "queue" {
  description = "The queue to consume. Reject a message without requeueing it to have it retried."
  value       = rabbitmq_ttl_queue.this.name
}

output "parking_queue" {
  description = "The queue of messages that have had all their retries, or have expired."
  value       = rabbitmq_retry_ladder.this.parking_queue
}

output "declare_arguments" {
  description = "The arguments for an application that declares the queue too."
  value       = jsondecode(rabbitmq_ttl_queue.this.declare_arguments)
}
