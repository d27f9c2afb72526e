package faults

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func login(user *url.Userinfo) object {
	password, _ := user.Password()
	return object{"username": user.Username(), "password": password}
}

func permit(v *acctest.Vhost, user *url.Userinfo, configure, write, read string) {
	v.API("PUT", "permissions/%v/"+user.Username(), object{"configure": configure, "write": write, "read": read})
}

// TestAccLeastPrivilege holds the guide's table of permissions to the broker.
func TestAccLeastPrivilege(t *testing.T) {
	t.Parallel()
	const own, withSource = `^q(\.tf-rebuild.*)?$`, `^(q(\.tf-rebuild.*)?|amq\.topic)$`
	for name, c := range map[string]struct {
		subject
		configure, write, read string
	}{
		"classic queue": {ttlQueue("classic"), own, own, withSource},
		"quorum queue":  {ttlQueue("quorum"), own, own, withSource},
		"route":         {route, "^(dead|dlx2?)$", "^dead$", "^dlx2?$"},
		"ladder":        {ladder, `^work\.`, `^work\.`, `^work\.`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			user := v.NewUser("management")
			permit(v, user, c.configure, c.write, c.read)
			c.liveThrough(t, v, login(user))
		})
	}
}

func TestAccPoliciesNeedThePolicymakerTag(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	d := newDriver(t, v, "rabbitmq_ttl_policy")
	policy := object{"name": "p", "pattern": "^q", "message_ttl": "1h"}
	d.settings = with(d.settings, login(v.NewUser("management")))
	wantError(t, d.apply(policy), "401", "policymaker")

	user := v.NewUser("policymaker")
	permit(v, user, "^$", "^$", "^$")
	d.settings = with(d.settings, login(user))
	for _, attributes := range []object{policy, with(policy, object{"message_ttl": "2h"}), nil} {
		d.converge(attributes)
	}
	v.WantObjects()
}

func TestAccADeniedCheckNeverPasses(t *testing.T) {
	t.Parallel()
	v, s := acctest.NewVhost(t), ttlQueue("quorum")
	d, user := filled(t, v, s), v.NewUser("management")
	admin := d.settings
	d.settings = with(admin, login(user))

	permit(v, user, ".*", ".*", "^amq")
	wantError(t, d.apply(s.second), "401", "lacks the configure, write or read permission")
	v.API("DELETE", "permissions/%v/"+user.Username(), nil)
	wantError(t, d.apply(s.first), "401", "needs permissions on the vhost")
	d.noRefresh = true
	wantError(t, d.apply(nil), "401", "needs permissions on the vhost")

	// Without live counts, the guard goes by statistics.
	d.settings = with(admin, object{"amqp_endpoint": (&url.URL{Scheme: "amqp", User: user, Host: v.AMQPEndpoint.Host}).String()})
	wantError(t, d.apply(nil), "still holds 5 messages")
	v.WantMessages("q", backlog...)
}

func TestAccDataSourcesNeedOnlyAccessToTheVhost(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.API("PUT", "queues/%v/q", object{"durable": true, "arguments": object{"x-message-ttl": 1000}})
	v.API("PUT", "policies/%v/p", object{"pattern": "q", "definition": object{"dead-letter-exchange": "missing"}})
	user := v.NewUser("management")
	permit(v, user, "^$", "^$", "^$")
	password, _ := user.Password()
	w := acctest.NewWorkspace(v)
	w.Provider(map[string]string{"username": acctest.Quote(user.Username()), "password": acctest.Quote(password)})
	w.Write(`data "rabbitmq_dead_letter_audit" "a" { vhost = local.vhost }
		data "rabbitmq_queue" "q" {
		  vhost = local.vhost
		  name  = "q"
		}
		output "severity" { value = data.rabbitmq_dead_letter_audit.a.findings[0].severity }`)
	if got := w.Apply().OK().Outputs["severity"]; !got.Is("error") {
		t.Errorf("the audit's first finding has severity %s", got)
	}
	v.API("DELETE", "permissions/%v/"+user.Username(), nil)
	w.Plan().Fails("rabbitmq_dead_letter_audit", "needs permissions on the vhost")

	permit(v, user, "^$", "^$", "^$")
	w.Write(`data "rabbitmq_vhost" "v" { name = local.vhost }
		data "rabbitmq_user" "u" { name = %q }
		data "rabbitmq_exchange" "x" {
		  vhost = local.vhost
		  name  = "amq.topic"
		}`, user.Username())
	if w.Plan().Fails("rabbitmq_vhost", "401").Fails("rabbitmq_user", "401").Has("error", "rabbitmq_exchange") {
		t.Error("the exchange cannot be read")
	}
}

// TestAccTagsOfTheOtherTypes runs each type as the weakest user who may, and has a weaker one refused.
func TestAccTagsOfTheOtherTypes(t *testing.T) {
	t.Parallel()
	one := func(block object) []object { return []object{block} }
	policy := func(ttl string) object {
		return object{"name": "p", "policy": one(object{"pattern": "^p", "priority": 0, "apply_to": "queues", "definition": object{"message-ttl": ttl}})}
	}
	nowhere := acctest.ClosedAMQP(t).String()
	for typeName, c := range map[string]struct {
		weaker, tag   string
		first, second object
	}{
		"queue": {"", "management",
			object{"name": "p", "settings": one(object{"durable": true})}, object{"name": "p", "settings": one(object{"durable": true, "arguments": object{"x-max-length": "5"}})}},
		"exchange": {"", "management",
			object{"name": "x", "settings": one(object{"type": "topic"})}, nil},
		"exchange/changed": {"", "policymaker",
			object{"name": "x", "settings": one(object{"type": "topic"})}, object{"name": "x", "settings": one(object{"type": "topic", "durable": true})}},
		"binding":             {"", "management", object{"source": "amq.topic", "destination": "amq.fanout", "destination_type": "exchange"}, nil},
		"policy":              {"management", "policymaker", policy("60000"), policy("70000")},
		"operator_policy":     {"policymaker", "administrator", policy("60000"), policy("70000")},
		"federation_upstream": {"management", "policymaker", object{"name": "u", "definition": one(object{"uri": nowhere})}, nil},
		"shovel": {"management", "policymaker",
			object{"name": "s", "info": one(object{"source_uri": nowhere, "source_queue": "a", "destination_uri": nowhere, "destination_queue": "b"})}, nil},
		"permissions":       {"policymaker", "administrator", object{"permissions": one(object{"configure": "a", "write": "b", "read": "c"})}, nil},
		"topic_permissions": {"policymaker", "administrator", object{"permissions": one(object{"exchange": "amq.topic", "write": "b", "read": "c"})}, nil},
		"user":              {"policymaker", "administrator", object{"name": "tf-test-" + rand.Text(), "password": "p"}, nil},
		"vhost":             {"policymaker", "administrator", object{"name": "tf-test-" + rand.Text()}, nil},
	} {
		t.Run(typeName, func(t *testing.T) {
			t.Parallel()
			v := acctest.NewVhost(t)
			d := newDriver(t, v, "rabbitmq_"+strings.TrimSuffix(typeName, "/changed"))
			if strings.HasSuffix(typeName, "permissions") {
				c.first["user"] = v.NewUser("").Username()
				v.API("DELETE", "permissions/%v/"+c.first["user"].(string), nil)
			}
			d.settings = with(d.settings, login(v.NewUser(c.weaker)))
			wantError(t, d.apply(c.first), "401")
			d.settings = with(d.settings, login(v.NewUser(c.tag)))
			must(t, d.apply(c.first))
			must(t, d.apply(c.second))
			must(t, d.apply(nil))
			v.WantObjects()
		})
	}
}

func TestAccRedriveNeedsOnlyItsQueues(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("dead", topology.Classic, nil)
	v.DeclareQueue("work", topology.Classic, nil)
	v.Publish("", "dead", backlog...)
	cfg, user := v.Config(), v.NewUser("management")
	permit(v, user, "^work", "^work", "^(work|dead$)")
	cfg.Username = user.Username()
	cfg.Password, _ = user.Password()
	_, err := change.New(broker.New(cfg), func(context.Context, string) {}).Redrive(t.Context(), change.Redrive{Vhost: v.Name, Queue: "dead", To: "work"})
	must(t, err)
	v.WantMessages("work", backlog...)
}
