data "rabbitmq_vhost" "root" {
  name = "/"
}
