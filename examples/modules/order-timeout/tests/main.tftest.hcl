variables {
  name     = "order-timeouts"
  timeout  = "30m"
  bindings = [{ exchange = "amq.topic", routing_key = "order.created" }]
}

run "quorum_hands_over_at_least_once" {
  command = plan

  assert {
    condition     = jsondecode(rabbitmq_ttl_queue.delay.declare_arguments)["x-dead-letter-strategy"] == "at-least-once"
    error_message = "A quorum delay queue must wait for the work queue's confirmation."
  }
}

run "the_delay_queue_feeds_the_work_queue" {
  variables {
    queue_type = "classic"
  }

  assert {
    condition     = jsondecode(rabbitmq_ttl_queue.delay.declare_arguments)["x-message-ttl"] == 1800000
    error_message = "Messages must wait for 30 minutes."
  }

  assert {
    condition     = rabbitmq_ttl_queue.delay.dead_letter.exchange == "order-timeouts.due" && output.work_queue == "order-timeouts"
    error_message = "Expired messages must go to the work queue."
  }
}
