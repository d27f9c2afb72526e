# AMQP wants a message's expiration as a string: "5400000".
output "expiration" {
  value = tostring(provider::rabbitmq::milliseconds("1h30m"))
}
