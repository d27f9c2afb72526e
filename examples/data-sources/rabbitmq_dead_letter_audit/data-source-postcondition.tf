resource "rabbitmq_dead_letter_route" "orders" {
  exchange = "orders.dlx"
  queue    = "orders.dead"
}

resource "rabbitmq_ttl_queue" "orders" {
  name        = "orders"
  message_ttl = "20s"
  dead_letter = rabbitmq_dead_letter_route.orders.target
}

data "rabbitmq_dead_letter_audit" "gate" {
  # While these have changes, the audit waits until they are applied.
  depends_on = [rabbitmq_dead_letter_route.orders, rabbitmq_ttl_queue.orders]

  lifecycle {
    postcondition {
      condition     = !contains(self.findings[*].severity, "error")
      error_message = join("\n", [for f in self.findings : "${f.problem} ${f.remedy}" if f.severity == "error"])
    }
  }
}
