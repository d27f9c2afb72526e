resource "rabbitmq_operator_policy" "cap" {
  name = "cap"

  policy {
    pattern    = "^tenant\\."
    priority   = 0
    apply_to   = "queues"
    definition = { max-length-bytes = 1073741824 }
  }
}
