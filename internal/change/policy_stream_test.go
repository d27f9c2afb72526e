package change_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

func TestAccRetentionIsRefusedOnlyForAStreamWithMessages(t *testing.T) {
	v := acctest.NewVhost(t)
	v.DeclareQueue("empty", topology.Stream, nil)
	v.DeclareQueue("used", topology.Stream, nil)
	v.Publish("", "used", "just now")
	limit := func(name string) error {
		p := topology.Policy{Vhost: v.Name, Name: name, Pattern: "^" + name + "$", ApplyTo: "streams", Definition: topology.Table{"max-age": `"1D"`}}
		return newRunner(v.Config()).CreatePolicy(t.Context(), p, change.PolicyGuard{RefuseFrom: topology.Harmful})
	}
	refused := make(chan error, 1)
	go func() { refused <- limit("used") }()
	must(t, limit("empty"))
	if err := <-refused; err == nil || !strings.Contains(err.Error(), `may truncate stream "used"`) {
		t.Errorf("got %v, want a refusal", err)
	}
}
