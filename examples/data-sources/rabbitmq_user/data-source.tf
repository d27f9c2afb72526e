data "rabbitmq_default_user" "me" {}

data "rabbitmq_user" "me" {
  name = data.rabbitmq_default_user.me.username
}

output "is_administrator" {
  value = contains(data.rabbitmq_user.me.tags, "administrator")
}
