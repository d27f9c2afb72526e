package provider_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/provider"
)

// TestAccImportGivesTheSameState lets HashiCorp's harness compare imported with created state, attribute by attribute.
func TestAccImportGivesTheSameState(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	config := v.ProviderBlock(nil) + "locals { vhost = " + acctest.Quote(v.Name) + " }\n" +
		route("dead", "exchange = \"dlx\"\n reasons = [\"expired\", \"maxlen\"]\n queue_type = \"quorum\"\n message_ttl = \"7d\"") +
		ttlQueue("q", `type = "quorum"
			message_ttl            = "1m30s"
			expires                = "1d"
			max_length             = 10
			max_length_bytes       = 1000
			delivery_limit         = 0
			overflow               = "reject-publish"
			single_active_consumer = true
			arguments              = { "x-consumer-timeout" = 60000 }
			bindings               = [{ exchange = "amq.topic", routing_key = "a.*" }]`+toDead)
	resource.Test(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"rabbitmq": providerserver.NewProtocol6WithError(provider.New("test")()),
		},
		Steps: []resource.TestStep{
			{Config: config, Check: resource.TestCheckResourceAttr("rabbitmq_ttl_queue.q", "dead_letter.exchange", "dlx")},
			{ResourceName: "rabbitmq_ttl_queue.q", ImportState: true, ImportStateVerify: true},
			{ResourceName: "rabbitmq_dead_letter_route.dead", ImportState: true, ImportStateVerify: true},
		},
	})
	v.WantObjects()
}
