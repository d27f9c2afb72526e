# The name. The password cannot be read; the next apply sends password, if that is set.
terraform import rabbitmq_user.shop 'shop'
