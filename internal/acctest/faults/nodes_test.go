//go:build unix && (faults || cluster)

package faults

import (
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest/testbroker"
)

func startNodes(t *testing.T, options testbroker.Options) []*testbroker.Node {
	t.Helper()
	cluster, err := testbroker.StartCluster(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	return cluster.Nodes
}

func vhostOn(t *testing.T, node *testbroker.Node) *acctest.Vhost {
	return acctest.NewVhostOn(t, node.Endpoint, node.AMQPEndpoint)
}
