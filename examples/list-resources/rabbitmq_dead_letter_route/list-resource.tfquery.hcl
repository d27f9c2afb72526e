list "rabbitmq_dead_letter_route" "all" {
  provider = rabbitmq
  limit    = 10000

  config {
    vhost = "/"
  }
}
