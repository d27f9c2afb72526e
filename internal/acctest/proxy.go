package acctest

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"
)

// HTTPProxy serves on loopback in front of the management API. handle gets each request, and next to pass it on.
func HTTPProxy(t testing.TB, target *url.URL, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) *url.URL {
	t.Helper()
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	next.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	proxied := *target
	proxied.Scheme, proxied.Host = "http", server.Listener.Addr().String()
	return &proxied
}

// HangUp ends the request's connection without an answer. It does not return.
func HangUp() { panic(http.ErrAbortHandler) }

// TCPProxy passes connections on to an AMQP listener until it is cut.
type TCPProxy struct {
	// URL leads to the proxy and has no credentials.
	URL *url.URL

	mu    sync.Mutex
	conns []net.Conn
	isCut bool
	// budget is how many more bytes may go to the broker before the cut, if it is above zero.
	budget int
}

// NewTCPProxy starts a proxy on loopback.
func NewTCPProxy(t testing.TB, target *url.URL) *TCPProxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &TCPProxy{URL: &url.URL{Scheme: target.Scheme, Host: listener.Addr().String()}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, target.Host)
		}
	}()
	return p
}

// ClosedAMQP returns an AMQP URL that hangs up on every connection.
func ClosedAMQP(t testing.TB) *url.URL {
	t.Helper()
	p := NewTCPProxy(t, &url.URL{Scheme: "amqp"})
	p.Cut()
	return p.URL
}

func (p *TCPProxy) serve(client net.Conn, target string) {
	defer client.Close()
	if !p.track(client) {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	if !p.track(server) {
		return
	}
	go func() {
		_, _ = io.Copy(server, io.TeeReader(client, p))
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func (p *TCPProxy) track(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = append(p.conns, conn)
	return !p.isCut
}

// Write counts the bytes that go to the broker.
func (p *TCPProxy) Write(data []byte) (int, error) {
	p.mu.Lock()
	spent := p.budget > 0 && p.budget <= len(data)
	p.budget -= len(data)
	p.mu.Unlock()
	if spent {
		p.Cut()
	}
	return len(data), nil
}

// CutAfter cuts the proxy once clients have sent so many more bytes.
func (p *TCPProxy) CutAfter(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.budget = bytes
}

// Cut ends every connection, and each new one.
func (p *TCPProxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = true
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}
