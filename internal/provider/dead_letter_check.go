package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// planDeadLetters records a planned queue for the resources that are planned after it.
func planDeadLetters(_ context.Context, s *tfkit.Session, q topology.Queue, _ []topology.Binding, _ *diag.Diagnostics) {
	s.Planned.AddQueue(q)
}
