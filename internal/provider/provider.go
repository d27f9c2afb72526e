// Package provider holds the provider's Terraform types.
package provider

import (
	"context"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

type rabbitmqProvider struct {
	version string
	// session is nil until the provider is configured.
	session atomic.Pointer[tfkit.Session]
}

// New returns the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &rabbitmqProvider{version: version} }
}

func (p *rabbitmqProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "rabbitmq", p.version
}

func (p *rabbitmqProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	// Until every setting is known there is no broker, rather than one from the environment.
	var cfg broker.Config
	if req.Config.Raw.IsFullyKnown() {
		var m providerModel
		if !tfkit.OK(&resp.Diagnostics, req.Config.Get(ctx, &m)) {
			return
		}
		cfg = m.config(&resp.Diagnostics)
	}
	cfg.UserAgent = "terraform-provider-rabbitmq/" + p.version
	session := tfkit.NewSession(cfg)
	p.session.Store(session)
	resp.ResourceData, resp.DataSourceData, resp.ActionData, resp.ListResourceData = session, session, session, session
}

func (p *rabbitmqProvider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return &redriveAction{} }}
}

func (p *rabbitmqProvider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return millisecondsFunction{} }}
}

func (p *rabbitmqProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return &ladderResource{} },
		newBindingResource(), newExchangeResource(), newQueueResource(), newPolicyResource(), newOperatorPolicyResource(),
		newVhostResource(), newUserResource(), newPermissionsResource(), newTopicPermissionsResource(),
		newShovelResource(), newFederationUpstreamResource(),
		func() resource.Resource { return &routeResource{} },
		func() resource.Resource { return &ttlPolicyResource{} },
		func() resource.Resource { return &ttlQueueResource{} },
	}
}

func (p *rabbitmqProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		newDefaultUserDataSource(), newExchangeDataSource(), newUserDataSource(), newVhostDataSource(),
		func() datasource.DataSource { return &queueDataSource{} },
		func() datasource.DataSource { return &auditDataSource{} },
	}
}
