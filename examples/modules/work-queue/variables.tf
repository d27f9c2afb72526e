variable "name" {
  description = "The work queue's name, and the start of the other names."
  type        = string
}

variable "delays" {
  description = "The wait before each retry. After the last, a message is parked."
  type        = list(string)
  default     = ["5s", "30s", "5m"]
  nullable    = false
}

variable "message_ttl" {
  description = "How long a message may wait for a consumer before it is parked. Null is no limit."
  type        = string
  default     = null
}

variable "bindings" {
  description = "The exchanges and routing keys that feed the queue."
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
