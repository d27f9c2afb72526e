package provider

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

// frameworkServer is all that the framework serves for this provider.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

type server struct {
	frameworkServer
	provider *rabbitmqProvider
	// settled holds a function for each resource type, by name.
	settled map[string]func() *tfkit.Settled
}

// NewServer returns the factory of the provider's protocol server.
func NewServer(version string) func() tfprotov6.ProviderServer {
	return func() tfprotov6.ProviderServer {
		s := server{provider: &rabbitmqProvider{version: version}, settled: map[string]func() *tfkit.Settled{}}
		s.frameworkServer = providerserver.NewProtocol6(s.provider)().(frameworkServer)
		ctx := context.Background()
		for _, newResource := range s.provider.Resources(ctx) {
			var meta resource.MetadataResponse
			newResource().Metadata(ctx, resource.MetadataRequest{ProviderTypeName: "rabbitmq"}, &meta)
			s.settled[meta.TypeName] = sync.OnceValue(func() *tfkit.Settled { return tfkit.NewSettled(ctx, newResource) })
		}
		return s
	}
}

// ReadResource spares a settled resource the framework's walks.
func (s server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return s.settledOr(ctx, req.TypeName, req, (*tfkit.Settled).Read, s.frameworkServer.ReadResource)
}

// PlanResourceChange spares a settled resource the framework's walks.
func (s server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	return s.settledOr(ctx, req.TypeName, req, (*tfkit.Settled).Plan, s.frameworkServer.PlanResourceChange)
}

func (s server) settledOr[Req, Resp any](
	ctx context.Context, typeName string, req Req,
	quick func(*tfkit.Settled, context.Context, *tfkit.Session, Req) *Resp, framework func(context.Context, Req) (*Resp, error),
) (*Resp, error) {
	if settled, session := s.settled[typeName], s.provider.session.Load(); settled != nil && session != nil {
		if resp := quick(settled(), ctx, session, req); resp != nil {
			return resp, nil
		}
	}
	return framework(ctx, req)
}

// GetProviderSchema announces GenerateResourceConfig, which the framework serves but does not announce.
func (s server) GetProviderSchema(ctx context.Context, req *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	resp, err := s.frameworkServer.GetProviderSchema(ctx, req)
	if err == nil && resp.ServerCapabilities != nil {
		resp.ServerCapabilities.GenerateResourceConfig = true
	}
	return resp, err
}

// emptyKeyMatters lists the types in which routing_key = "" or pattern = "" differs from unset.
var emptyKeyMatters = []string{"rabbitmq_ttl_queue", "rabbitmq_ttl_policy", "rabbitmq_dead_letter_route"}

// GenerateResourceConfig puts back an empty routing key or pattern, which Terraform and the framework turn into null.
func (s server) GenerateResourceConfig(ctx context.Context, req *tfprotov6.GenerateResourceConfigRequest) (*tfprotov6.GenerateResourceConfigResponse, error) {
	resp, err := s.frameworkServer.GenerateResourceConfig(ctx, req)
	if err != nil || resp.Config == nil || !slices.Contains(emptyKeyMatters, req.TypeName) {
		return resp, err
	}
	schemas, err := s.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		return nil, err
	}
	kind := schemas.ResourceSchemas[req.TypeName].ValueType()
	state, err := req.State.Unmarshal(kind)
	if err != nil {
		return nil, err
	}
	config, err := resp.Config.Unmarshal(kind)
	if err != nil {
		return nil, err
	}
	config, err = tftypes.Transform(config, func(at *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		if step := at.LastStep(); !v.IsNull() || step != tftypes.AttributeName("routing_key") && step != tftypes.AttributeName("pattern") {
			return v, nil
		}
		original, _, err := tftypes.WalkAttributePath(state, at)
		if err != nil {
			return v, err
		}
		return original.(tftypes.Value), nil
	})
	if err != nil {
		return nil, err
	}
	restored, err := tfprotov6.NewDynamicValue(kind, config)
	resp.Config = &restored
	return resp, err
}
