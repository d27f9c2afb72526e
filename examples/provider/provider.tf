terraform {
  required_providers {
    rabbitmq = {
      source = "terraformproviderrabbitmq/rabbitmq"
    }
  }
}

# The password comes from RABBITMQ_PASSWORD.
provider "rabbitmq" {
  endpoint = "https://rabbit.example.com:15671"
  username = "terraform"
}
