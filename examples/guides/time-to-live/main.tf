resource "rabbitmq_dead_letter_route" "replies" {
  exchange = "replies.dlx"
  queue    = "replies.dead"
}

resource "rabbitmq_ttl_queue" "replies" {
  name        = "replies"
  message_ttl = "30s" # A publisher's expiration can only shorten this.
  expires     = "1d"  # The queue goes after a day without a consumer.
  dead_letter = rabbitmq_dead_letter_route.replies.target
}
