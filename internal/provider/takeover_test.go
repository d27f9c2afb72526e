package provider_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// leftByCyrilgdn is what that provider makes of testdata/cyrilgdn/main.tf, with the types that it sends.
var leftByCyrilgdn = [][3]string{
	{"PUT", "vhosts/VHOST", `{"description":"Orders"}`},
	{"PUT", "vhosts/VHOST-quorum", `{"default_queue_type":"quorum"}`},
	{"PUT", "vhost-limits/VHOST/max-connections", `{"value":100}`},
	{"PUT", "vhost-limits/VHOST/max-queues", `{"value":50}`},
	{"PUT", "users/USER", `{"password":"takeover-secret","tags":"monitoring,management"}`},
	{"PUT", "users/USER-bare", `{"tags":""}`},
	{"PUT", "permissions/VHOST/USER", `{"configure":"","write":"^events$","read":".*"}`},
	{"PUT", "permissions/VHOST/USER-bare", `{"configure":"","write":"","read":""}`},
	{"PUT", "topic-permissions/VHOST/USER", `{"exchange":"amq.topic","write":"^order","read":".*"}`},
	{"PUT", "topic-permissions/VHOST/USER", `{"exchange":"events","write":".*","read":""}`},
	{"PUT", "exchanges/VHOST/events", `{"type":"topic","durable":true,"arguments":{"alternate-exchange":"amq.fanout","weight":"5"}}`},
	{"PUT", "exchanges/VHOST/by%20header", `{"type":"headers","durable":false}`},
	{"PUT", "queues/VHOST/bare", `{"durable":true}`},
	{"PUT", "queues/VHOST/empty", `{"durable":true,"auto_delete":true}`},
	{"PUT", "queues/VHOST/orders", `{"durable":true,"arguments":{"x-message-ttl":5184000000,"x-dead-letter-exchange":"amq.fanout","x-single-active-consumer":true}}`},
	{"PUT", "queues/VHOST/strings", `{"durable":true,"arguments":{"x-queue-type":"quorum","x-delivery-limit":"5"}}`},
	{"PUT", "queues/VHOST-quorum/by-default", `{"durable":true,"arguments":{"note":"1"}}`},
	{"POST", "bindings/VHOST/e/events/q/orders", `{"routing_key":"order.#"}`},
	{"POST", "bindings/VHOST/e/amq.fanout/e/by%20header", `{"routing_key":""}`},
	{"POST", "bindings/VHOST/e/by%20header/q/bare", `{"routing_key":"","arguments":{"n":"1","x-match":"all"}}`},
	{"POST", "bindings/VHOST/e/by%20header/q/bare", `{"routing_key":"","arguments":{"n":1,"x-match":"all"}}`},
	{"PUT", "policies/VHOST/ttl", `{"pattern":"^bare$","priority":0,"apply-to":"queues","definition":{"message-ttl":600000,"dead-letter-exchange":"amq.direct","overflow":"reject-publish"}}`},
	{"PUT", "operator-policies/VHOST/cap", `{"pattern":"","priority":1,"apply-to":"queues","definition":{"max-length":100000}}`},
	{"PUT", "parameters/shovel/VHOST/move", `{"value":{"ack-mode":"on-confirm","reconnect-delay":1,"prefetch-count":10,
		"src-protocol":"amqp091","src-uri":["amqp:///VHOST"],"src-exchange":"amq.direct","src-exchange-key":"move","src-delete-after":1000,
		"dest-protocol":"amqp091","dest-uri":["amqp:///VHOST"],"dest-queue":"bare","dest-publish-properties":{"app_id":"shovel"}}}`},
	{"PUT", "parameters/federation-upstream/VHOST/up", `{"value":{"uri":["amqp:///VHOST-quorum"],"ack-mode":"on-confirm","max-hops":1,
		"message-ttl":60000,"prefetch-count":1000,"reconnect-delay":5,"trust-user-id":false}}`},
}

func TestAccTakeoverFromCyrilgdnPlansNothing(t *testing.T) {
	t.Parallel()
	testdata := func(name string) string {
		text, err := os.ReadFile(filepath.Join("testdata", "cyrilgdn", name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	// The last is what release 0.1 wrote after such a takeover, and holds every type that the two providers share.
	for _, state := range []string{"created-on-3.13.json", "refreshed-on-4.2.json", "../0.1/after-takeover.json"} {
		t.Run(state, func(t *testing.T) {
			v, w := start(t)
			// That provider cannot take the @ in the test's own vhost.
			name := "takeover-" + strings.ToLower(rand.Text()[:10])
			own := strings.NewReplacer("VHOST", name, "USER", name, "takeover-vhost", name, "takeover-user", name, `"guest`, `"`+v.Endpoint.User.Username(),
				`registry.terraform.io/`, cmp.Or(os.Getenv("TF_ACC_PROVIDER_HOST"), "registry.terraform.io")+"/")
			for _, path := range []string{"vhosts/VHOST", "vhosts/VHOST-quorum", "users/USER", "users/USER-bare"} {
				v.DeleteAfterTest(own.Replace(path))
			}
			for _, request := range leftByCyrilgdn {
				v.API(request[0], own.Replace(request[1]), json.RawMessage(own.Replace(request[2])))
			}
			w.WriteFile("terraform.tfstate", own.Replace(testdata(state)))
			w.WriteFile("names_override.tf", fmt.Sprintf("locals { vhost = %q }", name))
			w.WriteFile("names.tf", fmt.Sprintf("locals { user = %q }", name))
			w.Write(testdata("main.tf"))

			w.Run("state", "replace-provider", "-auto-approve", "cyrilgdn/rabbitmq", acctest.Source).OK()
			// The exit code covers the outputs too.
			w.Plan("-detailed-exitcode").Changes().OK().Warns(`Queue "strings" has x-delivery-limit as a string`)
			w.Converge().Changes()

			w.Destroy().OK()
			for _, path := range []string{"vhosts/VHOST", "vhosts/VHOST-quorum", "users/USER"} {
				if status, _ := v.Try("GET", own.Replace(path), nil); status != http.StatusNotFound {
					t.Errorf("after destroy, %s answers %d", path, status)
				}
			}
		})
	}
}
