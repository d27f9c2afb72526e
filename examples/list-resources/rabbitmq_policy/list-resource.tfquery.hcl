list "rabbitmq_policy" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
