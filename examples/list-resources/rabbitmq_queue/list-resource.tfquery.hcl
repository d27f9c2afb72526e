list "rabbitmq_queue" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
