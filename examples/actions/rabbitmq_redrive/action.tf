# terraform apply -invoke=action.rabbitmq_redrive.emails
action "rabbitmq_redrive" "emails" {
  config {
    queue   = "emails.parked"
    reasons = ["rejected"]
    limit   = 1000
  }
}
