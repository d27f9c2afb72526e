package change_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func asUser(v *acctest.Vhost, cfg *broker.Config, tags string) {
	user := v.NewUser(tags)
	cfg.Username = user.Username()
	cfg.Password, _ = user.Password()
}

func TestAccRebuildRefuses(t *testing.T) {
	t.Parallel()
	type setup func(t *testing.T, v *acctest.Vhost, cfg *broker.Config) (release func())
	backlog := acctest.Numbered("m", 10)
	for name, c := range map[string]struct {
		setup setup
		more  topology.Settings
		cause string
	}{
		"consumer": {cause: "has consumers", setup: func(_ *testing.T, v *acctest.Vhost, _ *broker.Config) func() {
			ch := v.Consume("q")
			return func() { _ = ch.Close() }
		}},
		"unacknowledged": {cause: "unacknowledged", setup: func(_ *testing.T, v *acctest.Vhost, _ *broker.Config) func() {
			d := v.Hold("q")
			return func() { _ = d.Nack(false, true) }
		}},
		"consumer that comes midway": {cause: "consumer", setup: func(t *testing.T, v *acctest.Vhost, cfg *broker.Config) func() {
			ch := v.Channel()
			attach := sync.OnceFunc(func() { _, _ = ch.Consume("q", "", false, false, false, false, nil) })
			cfg.Endpoint = acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "amq.fanout") {
					attach()
				}
				next.ServeHTTP(w, r)
			})
			return func() { _ = ch.Close() }
		}},
		"default exchange": {cause: "default exchange", setup: func(_ *testing.T, v *acctest.Vhost, _ *broker.Config) func() {
			stop := v.KeepPublishing("", "q", 100*time.Millisecond)
			return func() { confirmed := stop(); v.AwaitReady("q", len(backlog)+len(confirmed)) }
		}},
		"dead letters by name": {cause: `Queue "wait" is in use`, setup: func(_ *testing.T, v *acctest.Vhost, _ *broker.Config) func() {
			v.DeclareQueue("wait", topology.Classic, topology.Table{"x-dead-letter-exchange": topology.String(""), "x-dead-letter-routing-key": topology.String("q")})
			v.Publish("", "wait", "waiting")
			return nil
		}},
		"foreign user_id": {cause: "impersonator", setup: func(_ *testing.T, v *acctest.Vhost, cfg *broker.Config) func() {
			v.Send("amq.fanout", "", amqp.Publishing{UserId: cfg.Username})
			asUser(v, cfg, "management")
			return nil
		}},
		"no AMQP": {cause: "AMQP port is out of reach", setup: func(t *testing.T, _ *acctest.Vhost, cfg *broker.Config) func() {
			cfg.AMQPEndpoint = acctest.ClosedAMQP(t)
			return nil
		}},
		"no right to the new exchange": {cause: "lacks the configure, write or read permission", more: topology.Settings{topology.DeadLetterExchange: topology.String("amq.match")},
			setup: func(_ *testing.T, v *acctest.Vhost, cfg *broker.Config) func() {
				asUser(v, cfg, "management")
				v.API("PUT", "permissions/%v/"+cfg.Username, acctest.JSON{"configure": "^q", "write": "^q", "read": ".*"})
				return nil
			}},
		"names taken": {cause: "names that are taken", setup: func(_ *testing.T, v *acctest.Vhost, _ *broker.Config) func() {
			v.DeclareQueue(topology.ScratchFor("q").Exchange, topology.Classic, nil)
			return nil
		}},
		"length limit": {cause: "max_length = 9", more: topology.Settings{topology.MaxLength: topology.Int(9)}},
		"byte limit":   {cause: "max_length_bytes = 19", more: topology.Settings{topology.MaxLengthBytes: topology.Int(19)}},
		"instant TTL":  {cause: "would drop its backlog", more: topology.Settings{topology.MessageTTL: topology.Int(0)}},
		"short expiry": {cause: "would expire with its backlog", more: topology.Settings{topology.Expires: topology.Int(1000)}},
	} {
		for _, kind := range queueTypes {
			t.Run(name+"/"+string(kind), func(t *testing.T) {
				t.Parallel()
				v := acctest.NewVhost(t)
				q, cfg := v.DeclareQueue("q", kind, nil), v.Config()
				v.Bind("amq.fanout", "", "q")
				v.Publish("amq.fanout", "", backlog...)
				var release func()
				if c.setup != nil {
					release = c.setup(t, v, &cfg)
				}
				objects := v.Objects()
				wantError(t, newRunner(cfg).Rebuild(t.Context(), changed(q, c.more), true), c.cause)
				wantDeclared(t, v, q)
				v.WantObjects(objects...)
				if release != nil {
					release()
				}
				acctest.Eventually(t, "the backlog is back", func() bool { return v.Ready("q") >= len(backlog) })
				v.WantAll(v.Drain("q"), backlog)
			})
		}
	}
}

func TestAccRebuildRefusesHeldDeadLetters(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	q := v.DeclareQueue("q", topology.Quorum, holdingArguments.Arguments())
	v.Publish("", "q", "held")
	wantError(t, newRunner(v.Config()).Rebuild(t.Context(), changed(q, nil), true), "1 undelivered dead letter")
	wantDeclared(t, v, q)
	v.WantObjects("queue q")
}

func TestAccRebuildNeedsLeaveForABacklog(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	q, cfg := v.DeclareQueue("q", topology.Classic, nil), v.Config()
	v.Send("", "q", amqp.Publishing{Body: []byte("signed"), UserId: cfg.Username})
	asUser(v, &cfg, "management,impersonator")
	wantError(t, newRunner(cfg).Rebuild(t.Context(), changed(q, nil), false), "allow_rebuild")
	must(t, newRunner(cfg).Rebuild(t.Context(), changed(q, nil), true))
	if got := v.WantMessages("q", "signed")[0].UserId; got != v.Config().Username {
		t.Errorf("user_id became %q", got)
	}
}
