output "delay_queue" {
  description = "The queue where messages wait. Do not consume it."
  value       = rabbitmq_ttl_queue.delay.name
}

output "work_queue" {
  description = "The queue that gets each message once its time is up."
  value       = rabbitmq_dead_letter_route.due.queue
}
