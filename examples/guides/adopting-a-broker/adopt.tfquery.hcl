variable "vhost" {
  type    = string
  default = "/"
}

list "rabbitmq_ttl_queue" "ttl_queue" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_dead_letter_route" "dead_letter_route" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_ttl_policy" "ttl_policy" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_queue" "queue" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_policy" "policy" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_operator_policy" "operator_policy" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_exchange" "exchange" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}

list "rabbitmq_binding" "binding" {
  provider = rabbitmq
  limit    = 10000
  config { vhost = var.vhost }
}
