list "rabbitmq_ttl_queue" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
