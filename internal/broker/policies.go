package broker

import (
	"context"
	"net/http"
	"slices"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type policyEntry struct {
	Vhost      string         `json:"vhost"`
	Name       string         `json:"name"`
	Operator   bool           `json:"-"`
	Pattern    string         `json:"pattern"`
	ApplyTo    string         `json:"apply-to"`
	Priority   int64          `json:"priority"`
	Definition topology.Table `json:"definition"`
}

// Policies lists a vhost's policies and operator policies. Callers share the result and must not change it.
func (c *Client) Policies(ctx context.Context, vhost string) ([]topology.Policy, error) {
	return c.policyLists.get(ctx, vhost, func(ctx context.Context) ([]topology.Policy, error) {
		var lists [2][]topology.Policy
		var group errgroup.Group
		for i, root := range []string{"policies", "operator-policies"} {
			group.Go(func() error {
				entries, err := get[[]policyEntry](ctx, c, apiPath(root, vhost))
				lists[i] = convert(entries, func(e policyEntry) topology.Policy {
					e.Operator = i == 1
					return topology.Policy(e)
				})
				return err
			})
		}
		err := group.Wait()
		return slices.Concat(lists[:]...), err
	})
}

// PutPolicy makes or replaces a policy or an operator policy.
func (c *Client) PutPolicy(ctx context.Context, p topology.Policy) error {
	c.policyChange.Lock()
	defer c.policyChange.Unlock()
	return c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		if p.Operator {
			return h.PutOperatorPolicy(p.Vhost, p.Name, rabbithole.OperatorPolicy{
				Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: int(p.Priority), Definition: untyped(p.Definition),
			})
		}
		return h.PutPolicy(p.Vhost, p.Name, rabbithole.Policy{
			Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: int(p.Priority), Definition: untyped(p.Definition),
		})
	})
}

// DeletePolicy deletes a policy or an operator policy. One that is gone already is no error.
func (c *Client) DeletePolicy(ctx context.Context, p topology.Policy) error {
	c.policyChange.Lock()
	defer c.policyChange.Unlock()
	return IgnoreNotFound(c.write(ctx, func(h *rabbithole.Client) (*http.Response, error) {
		if p.Operator {
			return h.DeleteOperatorPolicy(p.Vhost, p.Name)
		}
		return h.DeletePolicy(p.Vhost, p.Name)
	}))
}
