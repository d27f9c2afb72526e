list "rabbitmq_exchange" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
