data "rabbitmq_dead_letter_audit" "watch" {}

locals {
  # The cache queue discards on purpose.
  dead_letter_findings = [
    for f in data.rabbitmq_dead_letter_audit.watch.findings : f
    if !(f.queue == "cache" && f.code == "ttl_without_route")
  ]
}

check "dead_letters" {
  assert {
    condition     = length(local.dead_letter_findings) == 0
    error_message = join("\n", [for f in local.dead_letter_findings : "${f.problem} ${f.remedy}"])
  }
}
