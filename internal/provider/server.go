package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// frameworkServer is all that the framework serves for this provider.
type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

type server struct{ frameworkServer }

// NewServer returns the factory of the provider's protocol server.
func NewServer(version string) func() tfprotov6.ProviderServer {
	return func() tfprotov6.ProviderServer {
		return server{providerserver.NewProtocol6(New(version)())().(frameworkServer)}
	}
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
