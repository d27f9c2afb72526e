package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// ErrNoAMQP means that no AMQP connection to the broker could be opened.
var ErrNoAMQP = errors.New("the AMQP port is out of reach")

const (
	amqpDialTimeout  = 5 * time.Second
	amqpCloseTimeout = 2 * time.Second
	probeIdleTime    = 3 * time.Second
)

type fullOverview struct {
	DisableStats bool `json:"disable_stats"`
	// Listeners are told only to users with the monitoring tag, and only with statistics on.
	Listeners []struct {
		Protocol string `json:"protocol"`
		Port     int    `json:"port"`
	} `json:"listeners"`
}

func (c *Client) fullOverview(ctx context.Context) (fullOverview, error) {
	return c.overview.get(ctx, struct{}{}, func(ctx context.Context) (fullOverview, error) {
		return get[fullOverview](ctx, c, "overview?columns=disable_stats,listeners")
	})
}

// amqpURL returns the configured AMQP endpoint, or the management host with the listener that the
// broker reports. An https endpoint never leads to plaintext.
func (c *Client) amqpURL(ctx context.Context) (*url.URL, error) {
	if c.cfg.AMQPEndpoint != nil {
		return c.cfg.AMQPEndpoint, nil
	}
	overview, err := c.fullOverview(ctx)
	if err != nil {
		return nil, err
	}
	ports := map[string]int{}
	for _, l := range overview.Listeners {
		if ports[l.Protocol] == 0 {
			ports[l.Protocol] = l.Port
		}
	}
	scheme, port := "amqp", cmp.Or(ports["amqp"], 5672)
	if c.cfg.Endpoint.Scheme == "https" || ports["amqp"] == 0 && ports["amqp/ssl"] != 0 {
		scheme, port = "amqps", cmp.Or(ports["amqp/ssl"], 5671)
	}
	return &url.URL{Scheme: scheme, Host: net.JoinHostPort(c.cfg.Endpoint.Hostname(), strconv.Itoa(port))}, nil
}

// amqpLogin returns the credentials for AMQP, where a token goes in the password's place.
func (c *Client) amqpLogin() (user, password string) {
	if u := c.cfg.AMQPEndpoint; u != nil && u.User != nil {
		password, _ = u.User.Password()
		return u.User.Username(), password
	}
	return c.cfg.Username, cmp.Or(c.cfg.Token, c.cfg.Password)
}

// connection is an AMQP connection that can be cut, which ends any call that waits on it.
type connection struct {
	*amqp.Connection
	socket *socket
	name   string
}

func (c *connection) cut() { _ = c.socket.Close() }

// close does not wait for long: a broker under a memory alarm does not read from publishers.
func (c *connection) close() {
	timer := time.AfterFunc(amqpCloseTimeout, c.cut)
	defer timer.Stop()
	_ = c.Close()
}

func (c *Client) dial(ctx context.Context, vhost string) (*connection, error) {
	info, err := c.Info(ctx)
	if err != nil {
		return nil, err
	}
	u, err := c.amqpURL(ctx)
	if err != nil {
		return nil, err
	}
	address := u.Scheme + "://" + u.Host
	user, password := c.amqpLogin()
	conn := &connection{name: c.cfg.UserAgent + " " + rand.Text()[:10]}
	conn.Connection, err = amqp.DialConfig(address, amqp.Config{
		SASL:            []amqp.Authentication{&amqp.PlainAuth{Username: user, Password: password}},
		Vhost:           vhost,
		Heartbeat:       10 * time.Second,
		TLSClientConfig: c.cfg.TLS.Clone(),
		Properties:      amqp.Table{"connection_name": conn.name},
		Dial: func(network, addr string) (net.Conn, error) {
			raw, err := (&net.Dialer{Timeout: amqpDialTimeout}).DialContext(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			conn.socket = newSocket(raw)
			return conn.socket, raw.SetDeadline(time.Now().Add(amqpDialTimeout))
		},
	})
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w. Set amqp_endpoint if it listens elsewhere", ErrNoAMQP, address, err)
	}
	if err := c.checkSameCluster(ctx, conn, info.ClusterName, address); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

// Depth is a queue's own answer to a passive declaration.
type Depth struct {
	Ready int64
	// Consumers of a quorum queue include every channel that holds an unacknowledged message.
	Consumers int64
	// Prompt is false if the answer took so long that it may be the zeros which the broker
	// gives when a quorum queue does not reply.
	Prompt bool
}

const quorumStatTimeout = 250 * time.Millisecond

func depth(ch *amqp.Channel, queue string) (Depth, error) {
	start := time.Now()
	q, err := ch.QueueDeclarePassive(queue, false, false, false, false, nil)
	return Depth{int64(q.Messages), int64(q.Consumers), time.Since(start) < quorumStatTimeout}, amqpError(err)
}

func amqpError(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok {
		switch refusal.Code {
		case amqp.NotFound:
			return fmt.Errorf("%w: %s", ErrNotFound, refusal.Reason)
		case amqp.AccessRefused:
			return fmt.Errorf("%w: %s", ErrDenied, refusal.Reason)
		}
	}
	return err
}

// QueueDepth asks the queue itself over AMQP. That renews a classic queue's expiry lease.
func (c *Client) QueueDepth(ctx context.Context, vhost, queue string) (Depth, error) {
	conn, release, err := c.probes.acquire(ctx, c, vhost)
	if err != nil {
		return Depth{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()
	defer context.AfterFunc(ctx, conn.cut)()
	ch, err := conn.Channel()
	if err != nil {
		return Depth{}, fmt.Errorf("%w: %w", ErrNoAMQP, err)
	}
	defer func() { _ = ch.Close() }()
	return depth(ch, queue)
}

// probePool keeps one connection for each vhost while queues are being asked, and remembers for a
// while that dialling failed, since a firewall can make each attempt wait.
type probePool struct{ vhosts sync.Map }

type probe struct {
	mu       sync.Mutex
	conn     *connection
	users    int
	err      error
	failedAt time.Time
	idle     *time.Timer
}

func (pool *probePool) acquire(ctx context.Context, c *Client, vhost string) (*connection, func(), error) {
	stored, _ := pool.vhosts.LoadOrStore(vhost, &probe{})
	p := stored.(*probe)
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(p.err, ErrNoAMQP) && time.Since(p.failedAt) < time.Minute {
		return nil, nil, p.err
	}
	if p.conn == nil || p.conn.IsClosed() {
		if p.conn, p.err = c.dial(ctx, vhost); p.err != nil {
			p.failedAt = time.Now()
			return nil, nil, p.err
		}
	}
	p.users++
	return p.conn, p.release, nil
}

func (p *probe) release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users--
	if p.idle != nil {
		p.idle.Stop()
	}
	p.idle = time.AfterFunc(probeIdleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.users == 0 && p.conn != nil {
			p.conn.close()
			p.conn = nil
		}
	})
}
