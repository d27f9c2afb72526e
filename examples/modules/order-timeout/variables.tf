variable "name" {
  description = "The work queue's name, and the start of the other names."
  type        = string
}

variable "timeout" {
  description = "How long each message waits, such as \"30m\"."
  type        = string
}

variable "bindings" {
  description = "The exchanges and routing keys that start a timeout."
  type        = list(object({ exchange = string, routing_key = optional(string, "") }))
  default     = []
  nullable    = false
}

variable "queue_type" {
  description = "quorum, which replicates messages and confirms each move between queues, or classic."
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
