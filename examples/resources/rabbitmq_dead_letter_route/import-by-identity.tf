import {
  to       = rabbitmq_dead_letter_route.mail
  identity = { vhost = "/", queue = "mail.dead" }
}
