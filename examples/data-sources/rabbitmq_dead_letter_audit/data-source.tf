data "rabbitmq_dead_letter_audit" "all" {
  vhost = "/"
}

output "dead_letter_findings" {
  value = data.rabbitmq_dead_letter_audit.all.findings
}

# terraform output -raw dead_letter_diagram > dead-letters.mmd
output "dead_letter_diagram" {
  value = data.rabbitmq_dead_letter_audit.all.mermaid
}
