variables {
  name     = "emails"
  bindings = [{ exchange = "amq.topic", routing_key = "email.*" }]
}

run "quorum_hands_over_at_least_once" {
  command = plan

  assert {
    condition     = output.declare_arguments["x-dead-letter-strategy"] == "at-least-once"
    error_message = "A quorum work queue must wait for the ladder's confirmation."
  }
}

run "the_queue_is_on_its_ladder" {
  variables {
    queue_type = "classic"
  }

  assert {
    condition     = output.declare_arguments["x-dead-letter-exchange"] == "emails.ladder" && output.parking_queue == "emails.parked"
    error_message = "Rejected messages must enter the ladder."
  }
}

run "new_delays_leave_the_queue_alone" {
  variables {
    queue_type = "classic"
    delays     = ["1s", "1h"]
  }

  assert {
    condition     = output.declare_arguments == { "x-dead-letter-exchange" = "emails.ladder", "x-queue-type" = "classic" }
    error_message = "Changing the delays must not change the queue's arguments."
  }
}
