resource "rabbitmq_user" "shop" {
  name     = "shop"
  password = "change-me"
}

resource "rabbitmq_permissions" "shop" {
  user = rabbitmq_user.shop.name

  permissions {
    configure = ""
    write     = "^events$"
    read      = "^orders$"
  }
}
