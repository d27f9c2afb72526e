# name@vhost. In the vhost, write @ as %40 and % as %25.
terraform import rabbitmq_federation_upstream.central 'central@/'
