package acctest

import (
	"cmp"
	"context"
	"slices"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// PutPolicy writes a policy, as something else than Terraform would, and returns it. It applies to queues unless it says otherwise.
func (v *Vhost) PutPolicy(p topology.Policy) topology.Policy {
	v.t.Helper()
	p.Vhost, p.ApplyTo = v.Name, cmp.Or(p.ApplyTo, topology.ApplyToQueues)
	v.must(v.Client().PutPolicy(context.Background(), p))
	return p
}

// WantPolicy fails unless the broker has exactly this policy.
func (v *Vhost) WantPolicy(want topology.Policy) {
	v.t.Helper()
	policies, err := v.Client().Policies(context.Background(), v.Name)
	v.must(err)
	if want.ApplyTo = cmp.Or(want.ApplyTo, topology.ApplyToQueues); !slices.ContainsFunc(policies, want.Equal) {
		v.t.Fatalf("the vhost has %+v, want %+v", policies, want)
	}
}
