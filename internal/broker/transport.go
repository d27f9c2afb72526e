package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"
)

// MaxReplyBytes limits one reply of the management API. A vhost's million bindings take about 200 MB.
const MaxReplyBytes = 256 << 20

var errReplyTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxReplyBytes>>20)

var errInternal = errors.New("HTTP 500 Internal Server Error")

// transport carries every management request. It adds credentials, keep-alive and retries, and
// turns each answer that is not a success of the management API into a typed error.
type transport struct {
	cfg   Config
	retry *retryablehttp.Client
}

func newTransport(cfg Config) *transport {
	pool := cleanhttp.DefaultPooledTransport()
	pool.TLSClientConfig = cfg.TLS.Clone()
	pool.MaxIdleConnsPerHost = 64
	if cfg.Proxy != nil {
		pool.Proxy = http.ProxyURL(cfg.Proxy)
	}
	return &transport{cfg: cfg, retry: &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: wholeReply{pool},
			Timeout:   cfg.Timeout,
			// A redirect would take credentials and headers to wherever it points.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     cfg.MaxRetries,
		RetryWaitMin: 200 * time.Millisecond,
		RetryWaitMax: 5 * time.Second,
		CheckRetry:   shouldRetry,
		Backoff: func(least, most time.Duration, attempt int, resp *http.Response) time.Duration {
			return min(retryablehttp.DefaultBackoff(least, most, attempt, resp), 30*time.Second)
		},
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}}
}

type onceKey struct{}

// once marks a request that rests on a check made just before it, and so must not be sent again later.
func once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

func shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if ctx.Value(onceKey{}) != nil || errors.Is(err, errReplyTooLarge) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
}

// wholeReply reads the body as part of the attempt, so that a reply cut short is retried too.
type wholeReply struct{ next http.RoundTripper }

func (w wholeReply) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := w.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(resp.Body)
	if resp.ContentLength > MaxReplyBytes {
		return nil, errReplyTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, MaxReplyBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > MaxReplyBytes {
		return nil, errReplyTooLarge
	}
	// The broker answers 400 when the node that it passed a write to crashes over it or is lost, as
	// 3.13 does when quorum queues or exchanges come and go at once. The write may have been applied.
	if resp.StatusCode == http.StatusBadRequest && bytes.Contains(body, []byte(`"reason":"Request to node `)) {
		resp.StatusCode = http.StatusInternalServerError
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// do sends the request under ctx.
func (t *transport) do(ctx context.Context, req *http.Request) (*http.Response, error) {
	req = req.Clone(ctx)
	req.Close = false
	req.Header.Set("User-Agent", t.cfg.UserAgent)
	if t.cfg.Token != "" {
		req.Header.Set("Authorization", "Bearer "+t.cfg.Token)
	} else {
		req.SetBasicAuth(t.cfg.Username, t.cfg.Password)
	}
	for name, value := range t.cfg.Headers {
		req.Header.Set(name, value)
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	retryable, err := retryablehttp.FromRequest(req)
	if err != nil {
		return nil, err
	}
	what := req.Method + " " + strings.TrimPrefix(req.URL.EscapedPath(), t.cfg.Endpoint.EscapedPath())
	resp, err := t.retry.Do(retryable)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, fmt.Errorf("%s: %w", what, ctx.Err())
	case errors.Is(err, errReplyTooLarge):
		return nil, fmt.Errorf("%s: %w", what, errReplyTooLarge)
	case err != nil:
		return nil, fmt.Errorf("%s: %w at %s: %w", what, ErrUnavailable, req.URL.Host, withoutURL(err))
	}
	if err := checkReply(what, resp); err != nil {
		_ = resp.Body.Close()
		if refusal, ok := errors.AsType[*Error](err); ok {
			refusal.Reason = t.redact(refusal.Reason, req.Header.Get("Authorization"))
		}
		return nil, err
	}
	return resp, nil
}

// minSecret is the length below which a header's value is a word like "true", which a reason may need.
const minSecret = 8

// redact is for a gateway whose errors have the broker's shape and quote the request's headers.
func (t *transport) redact(text, authorization string) string {
	for _, value := range append(slices.Collect(maps.Values(t.cfg.Headers)), authorization) {
		for word := range strings.FieldsSeq(value) {
			if len(word) >= minSecret {
				text = strings.ReplaceAll(text, word, "(redacted)")
			}
		}
	}
	return text
}

func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// checkReply repeats only what the broker says. A gateway's page may echo the request's secrets.
func checkReply(what string, resp *http.Response) error {
	status := resp.StatusCode
	isJSON := strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json")
	switch {
	case status == http.StatusCreated, status == http.StatusNoContent:
		return nil
	case status == http.StatusOK && isJSON && resp.Request.Method == http.MethodGet:
		return nil
	case status >= 300 && status < 400:
		target := "elsewhere"
		if u, err := resp.Location(); err == nil {
			target = "to " + u.Scheme + "://" + u.Host
		}
		return fmt.Errorf("%s: %w: it redirects %s, and redirects are not followed. Set endpoint to the final URL", what, ErrNotAPI, target)
	}
	var body struct {
		Error  string          `json:"error"`
		Health string          `json:"status"`
		Reason json.RawMessage `json:"reason"`
	}
	if status >= 400 && json.NewDecoder(resp.Body).Decode(&body) == nil && (body.Error != "" || body.Health == "failed") && body.Reason != nil {
		var reason string
		if json.Unmarshal(body.Reason, &reason) != nil {
			reason = string(body.Reason)
		}
		return &Error{Request: what, Status: status, Reason: html.UnescapeString(reason)}
	}
	switch {
	case status == http.StatusUnauthorized:
		return &Error{Request: what, Status: status, Reason: http.StatusText(status)}
	case status == http.StatusInternalServerError:
		return fmt.Errorf("%s: %w: %w", what, ErrUnavailable, errInternal)
	case status >= 500, status == http.StatusTooManyRequests:
		return fmt.Errorf("%s: %w: HTTP %d %s", what, ErrUnavailable, status, http.StatusText(status))
	}
	return fmt.Errorf("%s: %w (HTTP %d, content type %q). Check endpoint, and any login page or gateway in front of the broker",
		what, ErrNotAPI, status, resp.Header.Get("Content-Type"))
}

// roundTripperFunc lets a function serve as rabbit-hole's transport.
type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }
