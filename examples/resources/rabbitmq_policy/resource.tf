resource "rabbitmq_policy" "bounded" {
  name = "bounded"

  policy {
    pattern  = "^jobs\\."
    priority = 10
    apply_to = "queues"
    definition = {
      max-length = 100000
      overflow   = "reject-publish"
    }
  }
}
