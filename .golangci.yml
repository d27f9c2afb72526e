version: "2"

run:
  # Every build tag in the repository, so that no file escapes the linters.
  build-tags: [faults, cluster, bench]
  allow-parallel-runners: true

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    # Imports point down this list only:
    # provider, tfkit, change, broker, routing, topology.
    depguard:
      rules:
        broker-clients:
          files: ["$all", "!$test", "!**/internal/broker/**", "!**/internal/acctest/**"]
          deny:
            - pkg: github.com/michaelklishin/rabbit-hole
              desc: only internal/broker talks to RabbitMQ
            - pkg: github.com/rabbitmq/amqp091-go
              desc: only internal/broker talks to RabbitMQ
        test-support:
          files: ["$all", "!$test", "!**/internal/acctest/**"]
          deny:
            - pkg: github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest
              desc: acctest is for tests only
        no-terraform:
          files: ["**/internal/{change,broker,routing,topology}/**"]
          deny:
            - pkg: github.com/hashicorp/terraform
              desc: Terraform's packages belong in provider and tfkit
        below-provider:
          files: ["**/internal/{tfkit,change,broker,routing,topology}/**", "!$test"]
          deny:
            - pkg: github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider
              desc: imports point down only
        below-tfkit:
          files: ["**/internal/{change,broker,routing,topology}/**", "!$test"]
          deny:
            - pkg: github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit
              desc: imports point down only
        below-change:
          files: ["**/internal/{broker,routing,topology}/**", "!$test"]
          deny:
            - pkg: github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change
              desc: imports point down only
        below-broker:
          files: ["**/internal/{routing,topology}/**", "!$test"]
          deny:
            - pkg: github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker
              desc: imports point down only
        below-routing:
          files: ["**/internal/topology/**", "!$test"]
          deny:
            - pkg: github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing
              desc: imports point down only
