# The throwaway broker where a Docker engine answers. docker.go sets the variables.
services:
  rabbitmq:
    image: rabbitmq:${BROKER_VERSION:?}-management
    # The ports are the same inside and out, because the provider dials the AMQP
    # port that the broker reports.
    ports:
      - 127.0.0.1:${BROKER_AMQP_PORT:?}:${BROKER_AMQP_PORT:?}
      - 127.0.0.1:${BROKER_MANAGEMENT_PORT:?}:${BROKER_MANAGEMENT_PORT:?}
    configs:
      - source: settings
        target: /etc/rabbitmq/conf.d/90-test.conf
      - source: plugins
        target: /etc/rabbitmq/enabled_plugins

configs:
  settings:
    content: |
      listeners.tcp.default = ${BROKER_AMQP_PORT:?}
      management.tcp.port = ${BROKER_MANAGEMENT_PORT:?}
      default_user = ${BROKER_USER:?}
      default_pass = ${BROKER_PASSWORD:?}
  plugins:
    content: |
      ${BROKER_PLUGINS:?}
