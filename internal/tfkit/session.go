// Package tfkit holds what the provider's Terraform types share.
package tfkit

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
)

// Session is what a configured provider gives its types. It lasts for one Terraform walk.
type Session struct {
	Client  *broker.Client
	Change  *change.Runner
	Planned *Planned
	// Policies is Planned for policies and operator policies.
	Policies PlannedPolicies
	// Ladders holds the work queues that are planned for each retry ladder.
	Ladders Claims
}

// NewSession returns a session that has not connected yet.
func NewSession(cfg broker.Config) *Session {
	client := broker.New(cfg)
	log := func(ctx context.Context, message string) { tflog.Info(ctx, message) }
	return &Session{Client: client, Change: change.New(client, log), Planned: &Planned{}}
}

// Online reports whether the broker can be asked. It cannot during validate, nor while the
// provider's own settings are unknown; Read then keeps the state as it is.
func (s *Session) Online() bool { return s != nil && s.Client.Configured() }

// Advising reports whether a plan's advice is wanted. Apply plans each resource once more, and by
// then the steps' own checks stand in for it.
func (s *Session) Advising() bool { return s.Online() && !s.Client.HasWritten() }

// Resource is embedded by every resource.
type Resource struct{ *Session }

// Configure implements resource.ResourceWithConfigure.
func (r *Resource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.Session, _ = req.ProviderData.(*Session)
}

// DataSource is embedded by every data source.
type DataSource struct{ *Session }

// Configure implements datasource.DataSourceWithConfigure.
func (d *DataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.Session, _ = req.ProviderData.(*Session)
}
