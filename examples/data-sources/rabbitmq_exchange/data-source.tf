data "rabbitmq_exchange" "topic" {
  name = "amq.topic"
}

output "type" {
  value = data.rabbitmq_exchange.topic.settings[0].type
}
