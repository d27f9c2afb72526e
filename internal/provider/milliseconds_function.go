package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type millisecondsFunction struct{}

func (millisecondsFunction) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "milliseconds"
}

func (millisecondsFunction) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary:             "A duration as a number of milliseconds",
		MarkdownDescription: "Returns a duration as a number of milliseconds, as a publisher needs it for a message's `expiration`. It needs Terraform 1.8 or OpenTofu 1.7.",
		Parameters:          []function.Parameter{function.StringParameter{Name: "duration", MarkdownDescription: durationHelp}},
		Return:              function.Int64Return{},
	}
}

func (millisecondsFunction) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var text string
	if resp.Error = req.Arguments.Get(ctx, &text); resp.Error != nil {
		return
	}
	ms, err := topology.ParseDuration(text)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, ms)
}
