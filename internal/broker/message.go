package broker

import (
	amqp "github.com/rabbitmq/amqp091-go"
)

// Message is a message in the hands of a Mover.
type Message struct{ delivery amqp.Delivery }

// Exchange returns the exchange that the message was published to.
func (m *Message) Exchange() string { return m.delivery.Exchange }

// UserID returns the user_id property, which the broker lets only that user or an impersonator publish.
func (m *Message) UserID() string { return m.delivery.UserId }

// Size returns the body's size, which is what length limits count.
func (m *Message) Size() int64 { return int64(len(m.delivery.Body)) }

func (m *Message) publishing() amqp.Publishing {
	d := &m.delivery
	return amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
		Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
		MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
}
