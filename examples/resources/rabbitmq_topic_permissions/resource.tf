resource "rabbitmq_user" "shop" {
  name     = "shop"
  password = "change-me"
}

resource "rabbitmq_topic_permissions" "shop" {
  user = rabbitmq_user.shop.name

  permissions {
    exchange = "amq.topic"
    write    = "^order\\."
    read     = ".*"
  }
}
