list "rabbitmq_operator_policy" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
