variable "name" {
  description = "The queue's name, and the start of the other names."
  type        = string
}

variable "max_length" {
  description = "The most messages that wait."
  type        = number
}

variable "when_full" {
  description = "reject tells a publisher that uses confirms to try later. spill moves the oldest message to a second queue. drop discards it."
  type        = string
  default     = "reject"
  nullable    = false

  validation {
    condition     = contains(["reject", "spill", "drop"], var.when_full)
    error_message = "Use reject, spill or drop."
  }
}

variable "bindings" {
  description = "The exchanges and routing keys that feed the queue."
  type        = list(object({ exchange = string, routing_key = optional(string, "") }))
  default     = []
  nullable    = false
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
