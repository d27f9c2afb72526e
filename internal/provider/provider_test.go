package provider_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

func withUser(endpoint *url.URL, user *url.Userinfo) string {
	u := *endpoint
	u.User = user
	return u.String()
}

func TestAccProviderSettings(t *testing.T) {
	v, w := start(t)
	w.Write(ttlQueue("q", "")).Apply().OK()
	at := func(settings map[string]string) acctest.Result {
		w.Provider(settings)
		return w.Plan()
	}
	bare, cfg := withUser(v.Endpoint, nil), v.Config()

	gateway := acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Gate") != "open" {
			http.Error(w, "closed", http.StatusForbidden)
			return
		}
		http.StripPrefix("/mq", next).ServeHTTP(w, r)
	})
	pasted := acctest.Quote(" " + gateway.String() + "/mq/#/queues/%2F/q ")
	at(map[string]string{"endpoint": pasted, "headers": `{ X-Gate = "open" }`, "request_timeout": `"30 s"`, "max_retries": "0"}).Silent().Changes()
	at(map[string]string{"endpoint": pasted}).Fails("not from a RabbitMQ management API", "403")
	at(map[string]string{"endpoint": acctest.Quote(v.Endpoint.String() + "/wrong")}).Fails("not from a RabbitMQ management API", "endpoint").Changes()
	at(map[string]string{"endpoint": `"rabbit.example.com:15672"`}).Fails("must start with http:// or https://")
	at(map[string]string{"request_timeout": "30"}).Fails("A bare number is milliseconds")
	at(map[string]string{"endpoint": acctest.Quote(bare)}).Fails("Set username and password")

	at(map[string]string{"password": `"wrong"`}).Fails("401", "Check the username and password")
	at(map[string]string{"endpoint": acctest.Quote(withUser(v.Endpoint, v.NewUser("")))}).Fails("401", "management tag")
	reader := v.NewUser("management")
	v.API("PUT", "permissions/%v/"+reader.Username(), acctest.JSON{"configure": "^$", "write": "^$", "read": "^$"})
	at(map[string]string{"endpoint": acctest.Quote(withUser(v.Endpoint, reader))}).Silent().Changes()
	w.Destroy().Fails("401", "lacks the configure, write or read permission")

	w.Env = []string{"RABBITMQ_ENDPOINT=" + bare + "/api/", "RABBITMQ_USERNAME=" + cfg.Username, "RABBITMQ_PASSWORD=" + cfg.Password}
	at(map[string]string{"endpoint": "null"}).Silent().Changes()
}

func TestAccUnknownEndpointPlansWithoutABroker(t *testing.T) {
	v, w := start(t)
	trap := acctest.HTTPProxy(t, v.Endpoint, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		t.Errorf("the provider fell back to the environment: %s", r.URL)
	})
	w.Env = []string{"RABBITMQ_ENDPOINT=" + trap.String()}
	w.Provider(map[string]string{"endpoint": "terraform_data.broker.output"})
	config := `resource "terraform_data" "broker" { input = ` + acctest.Quote(v.Endpoint.String()) + " }\n" + route("dead", deadRoute) + ttlQueue("q", toDead)
	w.Write(config).Apply().Silent()
	w.Write(strings.Replace(config, `" }`, `/" }`, 1)).Converge().Changes("update terraform_data.broker")
	v.WantObjects("queue q", "queue dead", "exchange dlx", "binding dlx -dead-> dead")
}
