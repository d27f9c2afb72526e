package change_test

import (
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// withAlternate makes the direct exchange "x", whose unrouted messages a policy sends to the queue "rest".
// It returns a declaration that differs.
func withAlternate(t *testing.T) (*acctest.Vhost, topology.Exchange) {
	t.Helper()
	v := acctest.NewVhost(t)
	v.DeclareExchange("x", topology.Direct)
	v.DeclareExchange("other", topology.Fanout)
	v.DeclareQueue("rest", topology.Classic, nil)
	v.Bind("other", "", "rest")
	v.API("PUT", "policies/%v/alternate", acctest.JSON{"pattern": "^x$", "apply-to": "exchanges", "definition": acctest.JSON{"alternate-exchange": "other"}})
	return v, topology.Exchange{Vhost: v.Name, Name: "x", Type: topology.Topic, Durable: true}
}

func wantUnchanged(t *testing.T, v *acctest.Vhost, before []string, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want a refusal with %q", err, cause)
	}
	v.WantObjects(before...)
}

func TestAccStandInKeepsAPolicysAlternateExchange(t *testing.T) {
	v, want := withAlternate(t)
	v.DeclareQueue("q", topology.Classic, nil)
	v.Bind("x", "k", "q")
	v.API("POST", "bindings/%v/e/amq.fanout/e/x", acctest.JSON{})
	before, stop := v.Objects(), v.KeepPublishing("amq.fanout", "unbound", time.Millisecond)
	v.Hold("rest")
	err := newRunner(v.Config()).ChangeExchange(t.Context(), want)
	sent := stop()
	v.WantAll(v.Drain("rest"), sent[1:])
	wantUnchanged(t, v, before, err, "is being published to")
}

func TestAccExchangeChangeSeesWhatOnlyTheAlternateGets(t *testing.T) {
	v, want := withAlternate(t)
	r, before, stop := newRunner(v.Config()), v.Objects(), v.KeepPublishing("x", "unbound", time.Millisecond)
	wantUnchanged(t, v, before, r.ChangeExchange(t.Context(), want), "is being published to")
	sent := stop()
	v.WantAll(v.Drain("rest"), sent)

	must(t, r.ChangeExchange(t.Context(), want))
	v.WantObjects(before...)
	v.Publish("x", "unbound", "after")
	v.WantMessages("rest", "after")
}

func TestAccExchangeChangeRefusals(t *testing.T) {
	v, want := withAlternate(t)
	v.DeclareExchange("hash", "x-consistent-hash")
	v.Bind("hash", "1", "rest")
	v.DeclareQueue("dying", topology.Classic, topology.Table{"x-dead-letter-exchange": `"amq.fanout"`})
	v.API("POST", "bindings/%v/e/amq.fanout/e/x", acctest.JSON{})
	v.Publish("", "dying", "waits")
	cfg := v.Config()
	asUser(v, &cfg, "management")
	r, before := newRunner(cfg), v.Objects()
	for name, cause := range map[string]string{"hash": "has a plugin's type", "other": "gets dead letters", "x": "policymaker"} {
		want.Name = name
		wantUnchanged(t, v, before, r.ChangeExchange(t.Context(), want), cause)
	}
}
