import {
  to       = rabbitmq_retry_ladder.emails
  identity = { vhost = "/", name = "emails" }
}
