//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

// crowd fills the vhost with queues that Terraform does not manage, each with a TTL and some bindings.
func crowd(v *acctest.Vhost, queues, bindingsEach int) {
	v.DeclareExchange("crowd", "direct")
	v.DeclareExchange("crowd.dlx", "fanout")
	v.DeclareQueue("crowd.dead", "classic", nil)
	v.Bind("crowd.dlx", "", "crowd.dead")
	const batch = 250
	for first := 0; first < queues; first += batch {
		var declared, bound []acctest.JSON
		for i := first; i < min(first+batch, queues); i++ {
			name := fmt.Sprint("other", i)
			declared = append(declared, acctest.JSON{
				"name": name, "durable": true, "auto_delete": false, "arguments": acctest.JSON{"x-message-ttl": 60000, "x-dead-letter-exchange": "crowd.dlx"},
			})
			for k := range bindingsEach {
				bound = append(bound, acctest.JSON{
					"source": "crowd", "destination": name, "destination_type": "queue", "routing_key": fmt.Sprint(name, ".", k), "arguments": acctest.JSON{},
				})
			}
		}
		v.API("POST", "definitions/%v", acctest.JSON{"queues": declared, "bindings": bound})
	}
}

const audit = `data "rabbitmq_dead_letter_audit" "all" { vhost = local.vhost }`

const threeQueues = `
resource "rabbitmq_dead_letter_route" "dead" {
  vhost    = local.vhost
  exchange = "few.dlx"
  queue    = "few.dead"
}
resource "rabbitmq_ttl_queue" "few" {
  count       = 2
  vhost       = local.vhost
  name        = "few${count.index}"
  message_ttl = "20s"
  dead_letter = rabbitmq_dead_letter_route.dead.target
  bindings    = [{ exchange = "amq.topic", routing_key = "few.*" }]
}`

// BenchmarkCrowded plans before and after the vhost gets 10,000 other queues and 50,000 bindings.
func BenchmarkCrowded(b *testing.B) {
	r := newReport(b, "crowded")
	v := acctest.NewVhost(b)
	few, many, auditor := newSubject(b, ours, v, loopback), newSubject(b, ours, v, loopback), newSubject(b, ours, v, loopback)
	few.Write(threeQueues).Apply().OK()
	many.Write(services(100, "classic") + ourServices).Apply().OK()
	auditor.Write(audit)
	measure := func(label string) {
		for range 9 {
			r.add("plan of 3 queues", label, few.measure(plan...))
		}
		r.add("plan of 100 services", label, many.measure(plan...))
		r.add("audit", label, auditor.measure("plan"))
	}
	measure("before")
	crowd(v, 10_000, 5)
	time.Sleep(15 * time.Second) // The broker is still collecting the new queues' first statistics.
	for b.Loop() {
		measure("crowded")
	}
	r.add("destroy of 3 queues", "crowded", few.measure(destroy...))
}

// BenchmarkOtherCommands times what is not apply, plan or destroy, small and large.
func BenchmarkOtherCommands(b *testing.B) {
	for _, n := range []int{10, 1000} {
		b.Run(fmt.Sprint(n, "-queues"), func(b *testing.B) {
			r := newReport(b, "")
			v := acctest.NewVhost(b)
			crowd(v, n, 2)
			run := func(step, file, config string, args ...string) subject {
				s := newSubject(b, ours, v, loopback)
				s.WriteFile(file, config)
				r.add(step, ours, s.measure(args...))
				return s
			}
			var imports, declarations string
			for i := range n {
				imports += fmt.Sprintf("import {\n to = rabbitmq_ttl_queue.q%d\n id = %q\n}\n", i, tfkit.Key{Vhost: v.Name, Name: fmt.Sprint("other", i)}.ID())
				declarations += fmt.Sprintf(`resource "rabbitmq_ttl_queue" "q%d" {
					vhost       = local.vhost
					name        = "other%[1]d"
					message_ttl = "1m"
					dead_letter = { exchange = "crowd.dlx" }
					bindings    = [for k in range(2) : { exchange = "crowd", routing_key = "other%[1]d.${k}" }]
				}`+"\n", i)
			}
			for b.Loop() {
				run("validate", "main.tf", declarations, "validate")
				run("import, planned", "main.tf", imports+declarations, "plan")
				run("audit", "main.tf", audit, "plan")
				if !acctest.IsTofu() {
					s := run("query", "main.tfquery.hcl", fmt.Sprintf(`list "rabbitmq_ttl_queue" "all" {
						provider = rabbitmq
						limit    = %d
						config { vhost = %q }
					}`, n, v.Name), "query", "-generate-config-out=generated.tf")
					_, err := os.Stat(filepath.Join(s.Dir, "generated.tf"))
					must(b, err)
				}
				s := run("policy apply", "main.tf", fmt.Sprintf(`resource "rabbitmq_ttl_policy" "all" {
					vhost      = local.vhost
					name       = "all"
					queues     = [for i in range(%d) : "other${i}"]
					max_length = 1000
				}`, n), apply...)
				r.add("policy plan", ours, s.measure(plan...))
				r.add("policy destroy", ours, s.measure(destroy...))
			}
		})
	}
}
