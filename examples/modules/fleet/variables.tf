variable "exchange" {
  description = "The name of the topic exchange that is made for the services."
  type        = string
}

variable "services" {
  description = "The services by queue name. One with retries gets a ladder; the others get a dead-letter queue."
  type = map(object({
    topics      = list(string)
    retries     = optional(list(string), [])
    message_ttl = optional(string)
    max_length  = optional(number)
  }))
}

variable "queue_type" {
  description = "quorum, which replicates messages, or classic."
  type        = string
  default     = "quorum"
  nullable    = false
}

variable "vhost" {
  description = "The virtual host."
  type        = string
  default     = "/"
  nullable    = false
}
