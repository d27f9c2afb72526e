data "rabbitmq_default_user" "me" {}

output "login" {
  value = data.rabbitmq_default_user.me.username
}
