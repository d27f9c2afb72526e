package change

import (
	"fmt"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
)

// BusyError means that a queue could not be shown to be empty and without consumers.
type BusyError struct {
	Queue string
	broker.Totals
	Consumers int64
	// Cause is set where no count tells the story. It follows the queue's name in a sentence.
	Cause string
}

func (e *BusyError) Error() string {
	text := fmt.Sprintf("Queue %q ", e.Queue)
	switch {
	case e.Cause != "":
		return text + e.Cause
	case e.Messages == 0:
		return text + "still has " + Count(e.Consumers, "consumer")
	}
	text += "still holds " + Count(e.Messages, "message")
	var parts []string
	if e.Unacked > 0 {
		parts = append(parts, fmt.Sprintf("%d unacknowledged", e.Unacked))
	}
	if e.Held() > 0 {
		parts = append(parts, Count(e.Held(), "undelivered dead letter")+", or on 4.3 awaiting a delayed retry")
	}
	if len(parts) > 0 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	return text
}

// Refusal words the error for someone who wants to destroy the queue.
func (e *BusyError) Refusal() *Refusal {
	detail := "Destroying it could discard messages. Remove the cause"
	switch {
	case e.Cause != "":
	case e.Messages == 0:
		detail = "Destroying it would cut them off. Stop them"
	case e.Held() > 0:
		detail = "Destroying it would discard them. Repair its dead-letter route and drain it"
	default:
		detail = "Destroying it would discard them. Drain it"
	}
	return &Refusal{e.Error(), detail + ", or apply force_destroy = true first."}
}
