package broker

import (
	"maps"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Message is a message in the hands of a Mover.
type Message struct {
	delivery amqp.Delivery
	// returned is how often a quorum queue has had the message handed back.
	returned int64
	// revival, if set, is the death that the copy is to be without.
	revival *Death
}

// Exchange returns the exchange that the message was published to.
func (m *Message) Exchange() string { return m.delivery.Exchange }

// UserID returns the user_id property, which the broker lets only that user or an impersonator publish.
func (m *Message) UserID() string { return m.delivery.UserId }

// Size returns the body's size, which is what length limits count.
func (m *Message) Size() int64 { return int64(len(m.delivery.Body)) }

// Returned returns how many deliveries of the message have counted toward a quorum queue's limit.
func (m *Message) Returned() int64 { return m.returned }

// Disown moves the user_id property into the header x-original-user-id, so that any user can publish the message.
func (m *Message) Disown() {
	if m.delivery.Headers == nil {
		m.delivery.Headers = amqp.Table{}
	}
	m.delivery.Headers["x-original-user-id"], m.delivery.UserId = m.delivery.UserId, ""
}

// Death is one entry of a message's x-death header.
type Death struct {
	Queue, Reason string
	// RoutingKey is the key that the message had in that queue.
	RoutingKey string
}

// Deaths returns the message's deaths, the latest first. Publishers can write the header too, so entries may be empty.
func (m *Message) Deaths() []Death {
	entries, _ := m.delivery.Headers["x-death"].([]any)
	deaths := make([]Death, len(entries))
	for i, entry := range entries {
		fields, _ := entry.(amqp.Table)
		d := &deaths[i]
		d.Queue, _ = fields["queue"].(string)
		d.Reason, _ = fields["reason"].(string)
		d.RoutingKey = m.delivery.RoutingKey
		if keys, _ := fields["routing-keys"].([]any); len(keys) > 0 {
			if key, ok := keys[0].(string); ok && len(key) <= topology.MaxNameBytes {
				d.RoutingKey = key
			}
		}
	}
	return deaths
}

// Revive makes the message's copy what it was before the death: it has that routing key again, and no
// history, from which RabbitMQ 3.13 would take its next death for a cycle and drop it.
func (m *Message) Revive(d Death) { m.revival = &d }

// copy returns what is published to the message's destination.
func (m *Message) copy() (routingKey string, p amqp.Publishing) {
	p = m.publishing()
	if m.revival == nil {
		return m.delivery.RoutingKey, p
	}
	p.Headers = maps.Clone(p.Headers)
	maps.DeleteFunc(p.Headers, func(name string, _ any) bool {
		return name == "x-death" || strings.HasPrefix(name, "x-first-death-") || strings.HasPrefix(name, "x-last-death-")
	})
	return m.revival.RoutingKey, p
}

func (m *Message) publishing() amqp.Publishing {
	d := &m.delivery
	return amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
		Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
		MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
}
