package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// A provider that is started with -debug serves the next command too.
func TestAccAProviderThatWasStoppedReadsAgain(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	v.DeclareQueue("q", topology.Classic, nil)
	object := func(attributes topology.Table) *tfprotov6.DynamicValue {
		return &tfprotov6.DynamicValue{JSON: []byte(attributes.Value())}
	}
	server := provider.NewServer("test")()
	_, err := server.StopProvider(t.Context(), &tfprotov6.StopProviderRequest{})
	must(t, err)
	_, err = server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{Config: object(topology.Table{"endpoint": topology.String(v.Endpoint.String())})})
	must(t, err)
	resp, err := server.ReadResource(t.Context(), &tfprotov6.ReadResourceRequest{
		TypeName: "rabbitmq_ttl_queue", CurrentState: object(topology.Table{"vhost": topology.String(v.Name), "name": topology.String("q")}),
	})
	must(t, err)
	for _, d := range resp.Diagnostics {
		t.Error(d.Summary, d.Detail)
	}
}
