resource "rabbitmq_user" "shop" {
  name            = "shop"
  tags            = ["management"]
  max_connections = 50

  # Take it from an ephemeral variable or resource. It reaches neither plan nor state.
  password_wo         = "change-me"
  password_wo_version = 1
}
