list "rabbitmq_binding" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
