package provider_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

const fullPermissions = "permissions {\n configure = \".*\"\n write = \".*\"\n read = \".*\"\n}\n"

func TestAccExistingObjectsAreNotTakenOver(t *testing.T) {
	v, w := start(t)
	user := v.NewUser("").Username()
	v.DeclareQueue("q", topology.Classic, nil)
	v.DeclareExchange("x", topology.Direct)
	v.Bind("x", "k", "q")
	policy := acctest.JSON{"pattern": "^$", "apply-to": "queues", "definition": acctest.JSON{"max-length": 1}}
	v.API("PUT", "policies/%v/p", policy)
	v.API("PUT", "operator-policies/%v/o", policy)
	v.API("PUT", "topic-permissions/%v/"+user, acctest.JSON{"exchange": "x", "write": "", "read": ""})
	v.API("PUT", "parameters/federation-upstream/%v/u", acctest.JSON{"value": acctest.JSON{"uri": "amqp:///" + url.PathEscape(v.Name)}})
	objects := v.Objects()

	r := w.Write(plainQueue("q", "", "") + plainExchange("durable = true") + plainBinding("b", "x", "q", `routing_key = "k"`) +
		plainPolicy("policy", "p", "^$", "{ max-length = 1 }") + plainPolicy("operator_policy", "o", "^$", "{ max-length = 1 }") +
		plain("federation_upstream", "u", "definition {\n uri = "+localURI+"\n}") + fmt.Sprintf(`
		resource "rabbitmq_vhost" "v" { name = local.vhost }
		resource "rabbitmq_user" "u" {
			name     = %q
			password = "new"
		}
		resource "rabbitmq_permissions" "p" {
			user  = %[1]q
			vhost = local.vhost
			%s
		}
		resource "rabbitmq_topic_permissions" "t" {
			user  = %[1]q
			vhost = local.vhost
			permissions {
				exchange = "x"
				write    = ""
				read     = ""
			}
		}`, user, fullPermissions)).Apply()
	for _, kind := range []string{"queue", "exchange", "binding", "policy", "operator policy", "federation upstream", "vhost", "user", "permission entry", "topic permission entry"} {
		r.Fails("The "+kind+" ", "already exists", "import it with the ID")
	}
	r.Fails("/x/q/queue/k")
	v.WantObjects(objects...)
}

func TestAccTheBrokersOwnObjectsAreAdoptedAndLeft(t *testing.T) {
	v, w := start(t)
	root, err := v.Client().Vhost(context.Background(), "/")
	if err != nil {
		t.Fatal(err)
	}
	config := `resource "rabbitmq_vhost" "root" {
			name        = "/"
			description = ` + acctest.Quote(root.Description) + `
		}
		data "rabbitmq_default_user" "me" {}
		resource "rabbitmq_permissions" "me" {
			user  = data.rabbitmq_default_user.me.username
			vhost = local.vhost
			` + fullPermissions + `}
		resource "rabbitmq_exchange" "topic" {
			name  = "amq.topic"
			vhost = local.vhost
			settings {
				type    = "topic"
				durable = true
			}
		}`
	w.Write(config).Converge().Silent()
	w.Write(strings.Replace(config, "durable = true", "", 1)).Plan().Fails("the broker's own")
	w.Write(config).Destroy().OK().Warns(`Left on the broker: vhost "/"`).Warns("Left on the broker: the permissions")
	for _, path := range []string{"vhosts/%2F", "exchanges/%v/amq.topic", "permissions/%v/" + v.Endpoint.User.Username()} {
		v.API("GET", path, nil)
	}
}

func TestAccVhostGuardSeesAMessageInAnyQueueType(t *testing.T) {
	t.Parallel()
	for _, kind := range []topology.QueueType{topology.Classic, topology.Quorum, topology.Stream} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			runner := tfkit.NewSession(v.Config()).Change
			v.DeclareQueue("q", kind, nil)
			v.Publish("", "q", "just now")
			if kind == topology.Classic {
				// An administrator may delete a vhost without having permissions on it.
				cfg, other := v.Config(), v.NewUser("administrator")
				v.API("DELETE", "permissions/%v/"+other.Username(), nil)
				cfg.Username = other.Username()
				cfg.Password, _ = other.Password()
				runner = tfkit.NewSession(cfg).Change
			}
			if err := runner.DeleteVhost(context.Background(), v.Name, false); err == nil || !strings.Contains(err.Error(), `"q" still holds 1 message`) {
				t.Fatalf("got %v, want a refusal", err)
			}
			if kind != topology.Stream {
				v.WantMessages("q", "just now")
			}
			if err := runner.DeleteVhost(context.Background(), v.Name, kind == topology.Stream); err != nil {
				t.Fatal(err)
			}
			if status, _ := v.Try("GET", "vhosts/%v", nil); status != http.StatusNotFound {
				t.Errorf("the vhost answers %d", status)
			}
		})
	}
}

func TestAccEmptyStreamIsDestroyedWithoutForce(t *testing.T) {
	v, w := start(t)
	w.Write(plainQueue("s", `arguments = { x-queue-type = "stream" }`, "")).Apply().Silent()
	w.Destroy().Silent()
	v.WantObjects()
}

func TestAccVhostKeepsWhatItDoesNotSet(t *testing.T) {
	v, w := start(t)
	v.Create(acctest.JSON{"tracing": true}) // The broker remembers this beyond the delete.
	v.API("DELETE", "vhosts/%v", nil)
	config := func(body string) string {
		return "resource \"rabbitmq_vhost\" \"v\" {\n name = local.vhost\n" + body + "\n}\n"
	}
	w.Write(config("max_queues = 5\n max_connections = -1")).Converge().Silent()
	v.Create(acctest.JSON{"default_queue_type": "quorum", "tags": "kept"})
	w.Write(config("description = \"new\"\n max_connections = 9")).Converge().Silent()
	got, err := v.Client().Vhost(context.Background(), v.Name)
	if err != nil || got.Description != "new" || got.DefaultQueueType != "quorum" || !slices.Equal(got.Tags, []string{"kept"}) || got.Limits.Value() != `{"max-connections":9}` {
		t.Fatalf("the vhost is %+v, %v", got, err)
	}

	// A queue that is made in the same apply gets the new default.
	w.Write(config(`default_queue_type = "classic"`) + plainQueue("q", "", "depends_on = [rabbitmq_vhost.v]") + `output "type" { value = rabbitmq_queue.q.type }`)
	if kind := w.Converge().Outputs["type"]; !kind.Is("classic") {
		t.Errorf("the queue's type is %s", kind)
	}
	v.DeclareQueue("theirs", topology.Classic, nil)
	v.Publish("", "theirs", "kept")
	w.Destroy().Warns("apply will refuse").Fails("is in use", `"theirs" still holds 1 message`)
	w.Write(config("force_destroy = true")).Apply().OK()
	w.Destroy().OK().Warns("all the same")
}

func TestAccWriteOnlyPasswordIsSentOnlyWithANewVersion(t *testing.T) {
	v, w := start(t)
	name := "tf-test-" + strings.ToLower(rand.Text()[:10])
	v.DeleteAfterTest("users/" + name)
	apply := func(body string) {
		t.Helper()
		w.Write("resource \"rabbitmq_user\" \"u\" {\n name = %q\n%s\n}", name, body).Apply().Silent()
	}
	wantLogin := func(password string, works bool) {
		t.Helper()
		cfg := v.Config()
		cfg.Username, cfg.Password = name, password
		if _, err := broker.New(cfg).Info(context.Background()); (err == nil) != works {
			t.Fatalf("logging in with %q: %v", password, err)
		}
	}
	apply("password_wo = \"secret-1\"\n tags = [\"management\"]\n max_channels = 3")
	wantLogin("secret-1", true)
	apply("password_wo = \"secret-2\"\n tags = [\"monitoring\"]\n max_connections = 4")
	wantLogin("secret-1", true)
	if u, err := v.Client().User(context.Background(), name); err != nil || u.Limits.Value() != `{"max-connections":4}` || !slices.Equal(u.Tags, []string{"monitoring"}) {
		t.Errorf("the user has limits %v and tags %q, %v", u.Limits, u.Tags, err)
	}
	apply("password_wo = \"secret-2\"\n password_wo_version = 2\n tags = [\"monitoring\"]")
	wantLogin("secret-2", true)
	if state := w.Run("state", "pull").OK().Output; strings.Contains(state, "secret-") {
		t.Errorf("the state holds a password: %s", state)
	}
	apply("password = \"\"\n tags = [\"monitoring\"]")
	wantLogin("secret-2", false)
}

func TestAccTopicPermissionsChangeByExchange(t *testing.T) {
	v := acctest.NewVhost(t)
	t.Parallel()
	ctx, session, user := context.Background(), tfkit.NewSession(v.Config()), v.NewUser("").Username()
	on := func(exchange, write string) topology.TopicPermission {
		return topology.TopicPermission{Vhost: v.Name, User: user, Exchange: exchange, Write: write}
	}
	had, want := []topology.TopicPermission{on("a/b", "1"), on("c", "1")}, []topology.TopicPermission{on("c", "2")}
	if err := errors.Join(session.Change.CreateTopicPermissions(ctx, v.Name, user, had), session.Change.UpdateTopicPermissions(ctx, had, want)); err != nil {
		t.Fatal(err)
	}
	if got, err := session.Client.TopicPermissions(ctx, v.Name, user); !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}
