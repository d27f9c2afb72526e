# vhost/source/destination/destination_type/properties_key. In the vhost, write / as %2F and % as %25.
# GET /api/bindings lists each binding's properties_key.
terraform import rabbitmq_binding.orders '%2F/amq.topic/orders/queue/order.%2A'
