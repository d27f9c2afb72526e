//go:build bench

package bench

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// link is a way to the broker on loopback that counts, and that can add TLS and a round trip.
type link struct {
	address               string
	requests, connections atomic.Int64
}

func newLink(b *testing.B, target string, roundTrip time.Duration, secure bool) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	var cfg *tls.Config
	if secure {
		server := httptest.NewTLSServer(nil)
		cfg = server.TLS
		server.Close()
	}
	l := &link{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.connections.Add(1)
			go l.serve(client, target, roundTrip, cfg)
		}
	}()
	return l
}

func (l *link) serve(client net.Conn, target string, roundTrip time.Duration, cfg *tls.Config) {
	if roundTrip > 0 {
		time.Sleep(roundTrip) // The TCP handshake.
		near, far := net.Pipe()
		go delay(near, client, roundTrip/2)
		go delay(client, near, roundTrip/2)
		client = far
	}
	if cfg != nil {
		client = tls.Server(client, cfg)
	}
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, io.TeeReader(client, l))
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (l *link) Write(data []byte) (int, error) {
	l.requests.Add(int64(bytes.Count(data, []byte(" HTTP/1.1\r\n"))))
	return len(data), nil
}

// delay copies with a latency, and without a limit on bandwidth.
func delay(to, from net.Conn, latency time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		for buf := make([]byte, 32<<10); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			inFlight <- packet{bytes.Clone(buf[:n]), time.Now().Add(latency)}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data)
	}
}
