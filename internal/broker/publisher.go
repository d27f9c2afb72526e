package broker

import (
	"context"
	"slices"
)

// Publisher says whose messages the AMQP user may publish again.
type Publisher struct {
	User         string
	Impersonator bool
}

// May reports whether the broker accepts the message's user_id from this publisher.
func (p Publisher) May(m *Message) bool {
	return m.UserID() == "" || m.UserID() == p.User || p.Impersonator
}

// Publisher describes the user that a Mover connects as.
func (c *Client) Publisher(ctx context.Context) (Publisher, error) {
	me, err := get[struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}](ctx, c, "whoami")
	if u := c.cfg.AMQPEndpoint; u != nil && u.User != nil && u.User.Username() != me.Name {
		return Publisher{User: u.User.Username()}, err
	}
	return Publisher{me.Name, slices.Contains(me.Tags, "impersonator")}, err
}
