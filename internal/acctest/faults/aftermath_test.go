package faults

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func gated(t *testing.T, v *acctest.Vhost, d *driver) *gate {
	g := newGate(t, v)
	d.settings = with(d.settings, object{"endpoint": g.String(), "max_retries": 0})
	return g
}

func TestAccATaintedQueueKeepsItsMessagesDespiteForceDestroy(t *testing.T) {
	t.Parallel()
	v, s := acctest.NewVhost(t), ttlQueue("classic")
	d := newDriver(t, v, s.typeName)
	g, arrived := gated(t, v, d), make(chan struct{})
	// A message arrives before the binding fails, so that the create cannot be undone.
	g.set(where(once(http.MethodPost, "/q"), func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		v.Publish("", "q", "early")
		close(arrived)
		status(http.StatusBadGateway)(w, r, next)
	}))
	forced := with(s.first, object{"force_destroy": true})
	wantError(t, d.apply(forced), "502", "tainted")
	<-arrived
	wantError(t, d.apply(forced), "still holds 1 message")
	v.WantMessages("q", "early")
	d.converge(forced)
}

func TestAccDestroyWithoutRefreshSeesAnUnfinishedRebuild(t *testing.T) {
	t.Parallel()
	v, s := acctest.NewVhost(t), ttlQueue("classic")
	d := filled(t, v, s)
	g := gated(t, v, d)
	g.set(where(onwards(once(http.MethodDelete, "/q")), status(http.StatusBadGateway)))
	wantError(t, d.apply(s.second), "unfinished")
	g.set(pass)
	d.noRefresh = true
	wantError(t, d.apply(nil), "backlog", "still holds 5 messages")
	v.WantMessages(topology.ScratchFor("q").Backlog, backlog...)
	d.converge(nil)
	v.WantObjects()
}

func TestAccAHalfDestroyedRouteIsDestroyedOrMadeWhole(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	d := newDriver(t, v, route.typeName)
	g := gated(t, v, d)
	d.converge(route.first)
	whole := v.Objects()
	for _, next := range []object{route.first, nil} {
		v.WantObjects(whole...)
		g.set(where(once(http.MethodDelete, "/dlx"), status(http.StatusBadGateway)))
		wantError(t, d.apply(nil), "502")
		v.WantObjects("exchange dlx")
		d.converge(next)
	}
	v.WantObjects()
}

func TestAccRepeatedRefusalsUseUpNoDeliveryLimit(t *testing.T) {
	t.Parallel()
	v, s := acctest.NewVhost(t), ttlQueue("quorum")
	s.first["delivery_limit"] = 1
	d := filled(t, v, s)
	v.Send("amq.topic", "kept", amqp.Publishing{Body: []byte("signed"), UserId: v.Config().Username})
	d.settings = with(d.settings, login(v.NewUser("management")))
	for range 2 {
		wantError(t, d.apply(s.second), "impersonator")
	}
	v.WantMessages("q", append(slices.Clone(backlog), "signed")...)
}

func TestAccALaggingNodeIsNotTakenForADelete(t *testing.T) {
	t.Parallel()
	lagging := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		if strings.Count(r.URL.EscapedPath(), "/") == 3 || strings.Contains(r.URL.Path, "/bindings") {
			_, _ = w.Write([]byte("[]"))
			return
		}
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte(`{"error":"Object Not Found","reason":"Not Found"}`))
	}
	for name, s := range swept {
		t.Run("refresh of a "+name, func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			d := newDriver(t, v, s.typeName)
			g := gated(t, v, d)
			d.converge(s.first)
			var unheard atomic.Int64
			g.set(where(func(r *http.Request) bool { return !strings.HasSuffix(r.URL.Path, "overview") && unheard.Add(1) <= 4 }, lagging))
			wantNoChange(t, d, s.first)
			unheard.Store(0)
			g.set(where(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/bindings") && unheard.Add(1) <= 2 }, lagging))
			wantNoChange(t, d, s.first)
		})
	}
	t.Run("bindings in a rebuild", func(t *testing.T) {
		t.Parallel()
		v, s := acctest.NewVhost(t), ttlQueue("classic")
		d := filled(t, v, s)
		gated(t, v, d).set(where(once(http.MethodGet, ".traffic/bindings"), lagging))
		must(t, d.apply(s.second))
		wantRebuilt(v, backlog)
	})
}

// An idle object's statistics come as [] where there is usually an object.
func TestAccEmptyListsInPlaceOfObjects(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	g := newGate(t, v)
	odd := func(entry any) {
		if fields, ok := entry.(object); ok {
			for _, name := range []string{"message_stats", "queue_totals", "object_totals", "effective_policy_definition", "backing_queue_status", "garbage_collection"} {
				fields[name] = []any{}
			}
			if arguments, ok := fields["arguments"].(object); ok && len(arguments) == 0 {
				fields["arguments"] = []any{}
			}
		}
	}
	g.set(where(func(r *http.Request) bool { return r.Method == http.MethodGet }, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		next.ServeHTTP(answer, r)
		var body any
		if err := json.NewDecoder(answer.Body).Decode(&body); err != nil {
			t.Errorf("%s: %v", r.URL, err)
		}
		entries, _ := body.([]any)
		for _, entry := range append(entries, body) {
			odd(entry)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(answer.Code)
		_ = json.NewEncoder(w).Encode(body)
	}))
	for _, s := range swept {
		s.liveThrough(t, v, object{"endpoint": g.String()})
	}
}

func TestAccAnOversizedReplyIsRefused(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	d := newDriver(t, v, route.typeName)
	gated(t, v, d).set(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Length", "300000000")
	})
	wantError(t, d.apply(route.first), "larger than the limit of 256 MiB")
}

func TestAccForwardProxy(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	closed := newGate(t, v)
	closed.set(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("%s went past the proxy", r.URL)
	})
	toBroker := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: v.Endpoint.Scheme, Host: v.Endpoint.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != closed.Host || r.Header.Get("Proxy-Authorization") != "Basic bWU6b3Blbg==" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		toBroker.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ttlQueue("classic").liveThrough(t, v, object{"endpoint": closed.String(), "proxy": "http://me:open@" + proxy.Listener.Addr().String()})

	d := newDriver(t, v, route.typeName)
	d.settings = with(d.settings, object{"endpoint": closed.String(), "proxy": proxy.URL})
	wantError(t, d.apply(route.first), "407")
}

func TestAccACrashInsideTheBrokerIsRetried(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	g := newGate(t, v)
	g.set(where(once(http.MethodPut, "/dead"), func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = w.Write([]byte(`{"error":"bad_request","reason":"Request to node rabbit@b failed with {'EXIT',noproc}"}`))
	}))
	route.liveThrough(t, v, object{"endpoint": g.String()})
}
