# queue@vhost. The exchange, key and reasons are read from the queue's bindings.
terraform import rabbitmq_dead_letter_route.mail 'mail.dead@/'
