package faults

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// A fault answers a request in the broker's place. next passes it on.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

func pass(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

func cutBefore(http.ResponseWriter, *http.Request, http.Handler) { acctest.HangUp() }

func cutAfter(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	acctest.HangUp()
}

// delay applies the request and withholds the answer until the client gives up.
func delay(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	<-r.Context().Done()
}

func status(code int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, "<html>gateway</html>", code)
	}
}

// gate is a proxy whose behaviour can be changed while it runs.
type gate struct {
	*url.URL
	fault atomic.Pointer[fault]
}

func newGate(t *testing.T, v *acctest.Vhost) *gate {
	g := &gate{}
	g.set(pass)
	g.URL = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) { (*g.fault.Load())(w, r, next) })
	return g
}

func (g *gate) set(f fault) { g.fault.Store(&f) }

// where applies the fault to the requests that match.
func where(match func(*http.Request) bool, f fault) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if match(r) {
			f(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

// once matches the first request with the method whose path ends so.
func once(method, suffix string) func(*http.Request) bool {
	var seen atomic.Bool
	return func(r *http.Request) bool {
		return r.Method == method && strings.HasSuffix(r.URL.Path, suffix) && seen.CompareAndSwap(false, true)
	}
}

// onwards matches every request from the first that start matches.
func onwards(start func(*http.Request) bool) func(*http.Request) bool {
	var started atomic.Bool
	return func(r *http.Request) bool {
		if start(r) {
			started.Store(true)
		}
		return started.Load()
	}
}

// firstAttempts matches every other request of each method and URL.
func firstAttempts() func(*http.Request) bool {
	var failed sync.Map
	return func(r *http.Request) bool {
		key := r.Method + r.RequestURI
		_, repeated := failed.LoadAndDelete(key)
		if !repeated {
			failed.Store(key, true)
		}
		return !repeated
	}
}

// after does something once the broker has applied the request, and before the client hears of it.
func after(do func()) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		do()
		w.WriteHeader(answer.Code)
	}
}
