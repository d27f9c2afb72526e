package change

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Messages reach a queue through a private fanout exchange, which is the one way that keeps the routing
// key and lets neither that key nor a CC header route anything. The broker cannot tie a binding to a
// connection, so a killed process leaves that exchange behind; the next redrive of the queue removes it.

// argRedriveOf marks such an exchange, and names the queue that is being redriven.
const argRedriveOf = "x-terraform-redrive-of"

// outlet is the way into one queue.
type outlet struct {
	// exchange is "" if the user is not allowed to make it.
	exchange string
	// room holds what is left under each length limit that drops messages.
	room map[topology.Setting]int64
}

func (o *outlet) admit(size int64) bool {
	cost := map[topology.Setting]int64{topology.MaxLength: 1, topology.MaxLengthBytes: size}
	for limit, left := range o.room {
		if cost[limit] > left {
			return false
		}
	}
	for limit := range o.room {
		o.room[limit] -= cost[limit]
	}
	return true
}

func (d *redrive) outletTo(ctx context.Context, q topology.Queue) (*outlet, error) {
	if o := d.outlets[q.Name]; o != nil {
		return o, nil
	}
	o := &outlet{}
	d.outlets[q.Name] = o
	exchange, err := d.openOutlet(ctx, q.Name)
	if errors.Is(err, broker.ErrDenied) {
		return o, nil
	}
	if err == nil {
		o.exchange = exchange
		o.room, err = d.room(ctx, q)
	}
	return o, err
}

// room returns how much a queue takes before it drops or dead-letters a message. A count that is not known leaves none.
func (d *redrive) room(ctx context.Context, q topology.Queue) (map[topology.Setting]int64, error) {
	e := topology.InForce(q, d.policies, d.version)
	length, limitsLength := e.Limit(topology.MaxLength)
	size, limitsSize := e.Limit(topology.MaxLengthBytes)
	if !limitsLength && !limitsSize || e.Overflow() == topology.RejectPublish || q.Type == topology.Stream {
		return nil, nil
	}
	depth, err := d.client.QueueDepth(ctx, q.Vhost, q.Name)
	room := map[topology.Setting]int64{}
	if limitsLength {
		room[topology.MaxLength] = length - depth.Ready
	}
	if limitsSize {
		room[topology.MaxLengthBytes] = size
	}
	if err == nil && limitsSize && depth.Ready > 0 {
		var stats broker.Stats
		stats, err = d.client.QueueStats(ctx, q.Vhost, q.Name)
		if room[topology.MaxLengthBytes] -= stats.Bytes; stats.Messages < depth.Ready {
			room[topology.MaxLengthBytes] = -1
		}
	}
	return room, err
}

// openOutlet makes the exchange that leads to the queue. Its name starts with the queue's, so that
// permissions written for the queue cover it, and it goes when the queue does.
func (d *redrive) openOutlet(ctx context.Context, queue string) (string, error) {
	sum := sha256.Sum256([]byte(d.Queue + "\n" + queue))
	suffix := fmt.Sprintf(".tf-redrive.%x", sum[:6])
	x := topology.Exchange{
		Vhost: d.Vhost, Name: strings.ToValidUTF8(queue[:min(len(queue), topology.MaxNameBytes-len(suffix))], "") + suffix,
		Type: topology.Fanout, Durable: true, AutoDelete: true, Arguments: topology.Table{argRedriveOf: topology.String(d.Queue)},
	}
	x.Name = strings.TrimPrefix(x.Name, "amq.") // The broker names some queues so, and allows no such exchange.
	if err := d.client.DeclareExchange(ctx, x); err != nil {
		return "", fmt.Errorf("a redrive needs the temporary exchange %q: %w", x.Name, err)
	}
	return x.Name, d.Bind(ctx, []topology.Binding{{Vhost: d.Vhost, Source: x.Name, Destination: queue}})
}

// removeOutlets removes those that an earlier, killed redrive of the queue has left, too.
func (d *redrive) removeOutlets(ctx context.Context) error {
	exchanges, err := d.client.Exchanges(ctx, d.Vhost)
	var names []string
	for _, x := range exchanges {
		if x.Arguments[argRedriveOf].Is(d.Queue) {
			names = append(names, x.Name)
		}
	}
	return errors.Join(err, d.deleteExchanges(ctx, d.Vhost, names))
}
