// Package broker talks to RabbitMQ, over the management API and over AMQP.
// It speaks topology values and typed errors.
package broker

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
)

// Config says how to reach a broker.
type Config struct {
	// Endpoint comes from ParseEndpoint.
	Endpoint *url.URL
	// AMQPEndpoint comes from ParseAMQPEndpoint. If nil, it is derived from Endpoint.
	AMQPEndpoint       *url.URL
	Username, Password string
	// Token is an OAuth 2 bearer token. It takes the place of Username and Password.
	Token   string
	Headers map[string]string
	// Proxy is for the management API. If nil, HTTPS_PROXY and its kin apply.
	Proxy *url.URL
	TLS   *tls.Config
	// Timeout bounds each attempt at a request.
	Timeout    time.Duration
	MaxRetries int
	UserAgent  string
}

// apiRoots are the first path segments under /api that people paste from a browser or from curl.
var apiRoots = []string{"overview", "queues", "exchanges", "bindings", "vhosts", "policies", "whoami", "nodes", "definitions", "index.html"}

// ParseEndpoint reads the management URL as people paste it, and returns the part before /api.
// Its errors never repeat the text, which may hold a password.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := parseURL(text, "http", "https")
	if err != nil {
		return nil, fmt.Errorf("%w. Write the management URL, such as https://rabbit.example.com:15671", err)
	}
	segments := strings.FieldsFunc(u.EscapedPath(), func(r rune) bool { return r == '/' })
	if n := len(segments); n > 0 && segments[n-1] == "index.html" {
		segments = segments[:n-1]
	}
	for i, segment := range segments {
		if segment == "api" && (i == len(segments)-1 || slices.Contains(apiRoots, segments[i+1])) {
			segments = segments[:i]
			break
		}
	}
	clean := &url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}
	if len(segments) > 0 {
		clean.RawPath = "/" + strings.Join(segments, "/")
		clean.Path, err = url.PathUnescape(clean.RawPath)
	}
	return clean, err
}

// ParseAMQPEndpoint reads an AMQP URL. A vhost in it is ignored, since each resource names its own.
func ParseAMQPEndpoint(text string) (*url.URL, error) {
	u, err := parseURL(text, "amqp", "amqps")
	if err != nil {
		return nil, fmt.Errorf("%w. Write an AMQP URL, such as amqps://rabbit.example.com:5671", err)
	}
	return &url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host}, nil
}

// ParseProxy reads a proxy's URL.
func ParseProxy(text string) (*url.URL, error) {
	u, err := parseURL(text, "http", "https", "socks5", "socks5h")
	if err != nil {
		return nil, fmt.Errorf("%w. Write the proxy's URL, such as http://proxy.example.com:3128", err)
	}
	return u, nil
}

func parseURL(text string, schemes ...string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	text, _, _ = strings.Cut(text, "/#/") // What follows is the management UI's own.
	scheme, rest, found := strings.Cut(text, "://")
	if !found || !slices.Contains(schemes, strings.ToLower(scheme)) {
		return nil, fmt.Errorf("the URL must start with %s://", strings.Join(schemes, ":// or "))
	}
	u, err := url.Parse(text)
	// A password with an unescaped / ? or # can parse as a port followed by a path.
	if err != nil || u.User == nil && strings.Contains(rest, "@") && !strings.Contains(rest, "/api/") {
		return nil, errors.New("the URL is malformed (special characters in a password must be percent-encoded)")
	}
	if u.Hostname() == "" {
		return nil, errors.New("the URL has no host")
	}
	return u, nil
}

// LoadTLS builds the TLS settings for both ports from PEM files, each of which may be "".
func LoadTLS(caFile, certFile, keyFile string, insecure bool) (*tls.Config, error) {
	cfg := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: insecure, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("reading cacert_file: %w", err)
		}
		cfg.RootCAs = x509.NewCertPool()
		if !cfg.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("cacert_file %q holds no PEM certificate", caFile)
		}
	}
	if (certFile == "") != (keyFile == "") {
		return nil, errors.New("clientcert_file and clientkey_file go together: set both or neither")
	}
	if strings.Contains(certFile+keyFile, "-----BEGIN") {
		return nil, errors.New("clientcert_file and clientkey_file take paths, not the files' contents")
	}
	if certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, fmt.Errorf("reading clientcert_file and clientkey_file: %w", err)
		}
		cfg.Certificates = []tls.Certificate{pair}
	}
	return cfg, nil
}
