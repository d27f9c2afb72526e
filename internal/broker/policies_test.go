package broker_test

import (
	"sync"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestAccAPolicyReachesAQueueThatIsDeclaredBesideIt(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	c := v.Client()
	for _, name := range acctest.Numbered("q", 100) {
		var both sync.WaitGroup
		var errs [2]error
		both.Go(func() {
			errs[0] = c.DeclareQueue(t.Context(), topology.Queue{Vhost: v.Name, Name: name, Type: topology.Classic, Durable: true})
		})
		both.Go(func() {
			errs[1] = c.PutPolicy(t.Context(), topology.Policy{
				Vhost: v.Name, Name: "p", Pattern: "^" + name + "$", ApplyTo: "queues", Definition: topology.Table{"max-length": topology.Int(1)},
			})
		})
		both.Wait()
		if errs != [2]error{} {
			t.Fatal(errs)
		}
		v.Publish("", name, "dropped", "kept")
		if n := v.Ready(name); n != 1 {
			t.Errorf("%s holds %d messages, so the policy does not apply to it", name, n)
		}
	}
}
