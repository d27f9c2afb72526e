variables {
  name       = "readings"
  max_length = 1000
}

run "an_unknown_mode_is_refused" {
  command = plan

  variables {
    when_full = "block"
  }

  expect_failures = [var.when_full]
}

run "by_default_nothing_is_dropped" {
  command = plan

  assert {
    condition     = rabbitmq_ttl_queue.this.overflow == "reject-publish" && output.spill_queue == null
    error_message = "A full buffer must push back on publishers."
  }
}

run "spill_keeps_the_oldest" {
  variables {
    when_full = "spill"
  }

  assert {
    condition     = rabbitmq_ttl_queue.this.dead_letter.exchange == "readings.spill" && output.spill_queue == "readings.spill"
    error_message = "What does not fit must go to the spill queue."
  }
}
