package provider_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/routing"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestAccAudit(t *testing.T) {
	v, w := start(t)
	var requests atomic.Int64
	endpoint := acctest.HTTPProxy(t, v.Endpoint, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		next.ServeHTTP(w, r)
	})
	endpoint.User = v.NewUser("management")
	v.API("PUT", "permissions/%v/"+endpoint.User.Username(), acctest.JSON{"configure": "^$", "write": "^$", "read": "^$"})
	w.Provider(map[string]string{"endpoint": acctest.Quote(endpoint.String())})
	const config = `
		data "rabbitmq_dead_letter_audit" "all" {
			vhost = %s
			lifecycle {
				postcondition {
					condition     = %t || !contains(self.findings[*].severity, "error")
					error_message = join(" ", self.findings[*].problem)
				}
			}
		}
		output "found" { value = join(", ", [for f in data.rabbitmq_dead_letter_audit.all.findings : "${f.severity} ${f.code} ${f.queue}"]) }
		output "mermaid" { value = data.rabbitmq_dead_letter_audit.all.mermaid }`

	if found := w.Write(config, "local.vhost", false).Apply().Silent().Outputs["found"]; !found.Is("") {
		t.Errorf("an empty vhost has the findings %s", found)
	}
	whenEmpty := requests.Swap(0)

	v.DeclareExchange("dlx", topology.Direct)
	v.DeclareQueue("dead", topology.Classic, nil)
	v.Bind("dlx", "dead", "dead")
	v.DeclareQueue("cache", topology.Classic, topology.Table{"x-message-ttl": topology.Int(90_000)})
	v.DeclareQueue(`or"ders`, topology.Classic, nil)
	v.Bind("amq.topic", "order.*", `or"ders`)
	v.API("PUT", "policies/%v/p", acctest.JSON{"pattern": "^or", "definition": acctest.JSON{"dead-letter-exchange": "dlx"}})
	outputs := w.Write(config, "local.vhost", true).Apply().Silent().Outputs
	if want := `error unroutable or"ders, warning ttl_without_route cache`; !outputs["found"].Is(want) {
		t.Errorf("found %s, want %s", outputs["found"], want)
	}
	if chart, _ := outputs["mermaid"].Text(); !strings.Contains(chart, "TTL 1m30s") || !strings.Contains(chart, "or#34;ders") {
		t.Errorf("the chart is %s", chart)
	}
	if got := requests.Load(); got != whenEmpty {
		t.Errorf("the audit took %d requests, and %d for an empty vhost", got, whenEmpty)
	}

	w.Write(config+`
		data "rabbitmq_dead_letter_audit" "none" { vhost = "${local.vhost} typo" }`, "local.vhost", false).Plan().
		Fails("postcondition", "reaches no queue").Fails("typo", "does not exist")
}

func TestAuditPageListsEveryCode(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(acctest.Root(), "templates", "data-sources", "dead_letter_audit.md.tmpl"))
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range routing.Codes {
		if row := "| `" + string(code) + "` | " + string(code.Severity()) + " |"; !strings.Contains(string(page), row) {
			t.Errorf("the page has no row %q", row)
		}
	}
}
