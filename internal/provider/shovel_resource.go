package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type shovelModel struct {
	namedModel
	Info []types.Object `tfsdk:"info"`
}

func asCount(_, text string) topology.Value { return topology.AsInteger(text) }

func protocolField(key, end string) parameterField {
	return parameterField{key: key, schema: tfkit.OptionalText("amqp091",
		"The protocol at the "+end+": `amqp091` (the default), `amqp10`, or from RabbitMQ 4.2 `local`.", tfkit.OneOf("protocol", "amqp091", "amqp10", "local")...)}
}

var checkDeleteAfter = tfkit.Rule(func(text string) topology.Problems {
	if n, ok := topology.AsInteger(text).Int(); ok && n >= 0 || text == "" {
		return nil
	}
	return topology.CheckChoice("delete-after", text, "never", "queue-length")
})

var shovelKind = parameterKind{component: "shovel", block: "info", fields: map[string]parameterField{
	"ack_mode":        ackModeField(),
	"reconnect_delay": {key: "reconnect-delay", schema: tfkit.OptionalCount(1, "Seconds to wait before connecting again. Defaults to 1.")},

	"source_uri":            uriField("src-uri", "The AMQP URI of the source."),
	"source_protocol":       protocolField("src-protocol", "source"),
	"source_queue":          {key: "src-queue", schema: tfkit.OptionalText("", "The queue to consume from. Conflicts with `source_exchange`.")},
	"source_exchange":       {key: "src-exchange", schema: tfkit.OptionalText("", "The exchange to consume from, through a queue that lasts as long as the shovel's connection.")},
	"source_exchange_key":   {key: "src-exchange-key", schema: tfkit.OptionalText("", "The binding key on `source_exchange`.")},
	"source_address":        {key: "src-address", schema: tfkit.OptionalText("", "AMQP 1.0: the source's address.")},
	"source_prefetch_count": {key: "src-prefetch-count", schema: tfkit.OptionalCount(0, "The most unacknowledged messages in flight. Unset takes the broker's default.")},
	"source_delete_after": {key: "src-delete-after", typing: asCount, schema: tfkit.OptionalText("",
		"When the shovel deletes itself: `never`, `queue-length` or a number of messages. The next apply then makes it again.", checkDeleteAfter)},

	"destination_uri":                    uriField("dest-uri", "The AMQP URI of the destination."),
	"destination_protocol":               protocolField("dest-protocol", "destination"),
	"destination_queue":                  {key: "dest-queue", schema: tfkit.OptionalText("", "The queue to publish to. Conflicts with `destination_exchange`.")},
	"destination_queue_arguments":        {key: "dest-queue-args", typing: topology.AsQueueArgument, schema: tfkit.OptionalMap("The arguments with which a missing `destination_queue` is declared.")},
	"destination_exchange":               {key: "dest-exchange", schema: tfkit.OptionalText("", "The exchange to publish to.")},
	"destination_exchange_key":           {key: "dest-exchange-key", schema: tfkit.OptionalText("", "The routing key on `destination_exchange`. Unset keeps each message's own.")},
	"destination_address":                {key: "dest-address", schema: tfkit.OptionalText("", "AMQP 1.0: the destination's address.")},
	"destination_add_forward_headers":    {key: "dest-add-forward-headers", schema: tfkit.Flag(false, "Add an `x-shovelled` header to each message.")},
	"destination_add_timestamp_header":   {key: "dest-add-timestamp-header", schema: tfkit.Flag(false, "Add an `x-shovelled-timestamp` header to each message.")},
	"destination_publish_properties":     {key: "dest-publish-properties", typing: topology.AsMessageProperty, schema: tfkit.OptionalMap("AMQP 0-9-1: properties to set on each message.")},
	"destination_properties":             {key: "dest-properties", typing: topology.AsMessageProperty, schema: tfkit.OptionalMap("AMQP 1.0: properties to set on each message.")},
	"destination_application_properties": {key: "dest-application-properties", typing: topology.AsText, schema: tfkit.OptionalMap("AMQP 1.0: application properties to set on each message.")},

	"add_forward_headers": {key: "add-forward-headers", schema: tfkit.Flag(false, "The older name of `destination_add_forward_headers`.")},
	"delete_after":        {key: "delete-after", typing: asCount, schema: tfkit.OptionalText("", "The older name of `source_delete_after`.", checkDeleteAfter)},
	"prefetch_count":      {key: "prefetch-count", schema: tfkit.OptionalCount(0, "The older name of `source_prefetch_count`.")},
}}

func newShovelResource() func() resource.Resource {
	return tfkit.NewObjectResource[shovelModel](tfkit.ObjectType{Name: "shovel", Naming: byName, Schema: schema.Schema{
		MarkdownDescription: "A dynamic shovel, which moves messages from a source to a destination. It needs the `rabbitmq_shovel` plugin. A change restarts it in place.",
		Attributes:          withName("shovel", tfkit.Reference("shovel"), map[string]schema.Attribute{}),
		Blocks:              shovelKind.blocks("The definition."),
	}})
}

func (m *shovelModel) Label() string { return m.label("shovel") }

func (m *shovelModel) parameter() topology.Parameter { return shovelKind.parameter(m.key(), m.Info) }

func (m *shovelModel) Validate(diags *diag.Diagnostics) {
	shovelKind.validate(m.Info, diags,
		[2]string{"source_queue", "source_exchange"}, [2]string{"destination_queue", "destination_exchange"}, [2]string{"delete_after", "source_delete_after"},
		[2]string{"prefetch_count", "source_prefetch_count"}, [2]string{"add_forward_headers", "destination_add_forward_headers"})
	if v := m.parameter().Value; !v["src-queue"].IsSet() && !v["src-exchange"].IsSet() && !v["src-address"].IsSet() {
		diags.AddError("The shovel has no source", "Set source_queue or source_exchange, or source_address for AMQP 1.0.")
	}
}

func (m *shovelModel) Read(ctx context.Context, _ tfkit.Call, from broker.Catalog) error {
	return shovelKind.read(ctx, from, m.key(), &m.Info)
}

func (m *shovelModel) Create(ctx context.Context, c tfkit.Call) error {
	return c.Change.CreateParameter(ctx, m.parameter())
}

func (m *shovelModel) Update(ctx context.Context, c tfkit.Call, prior shovelModel) error {
	return c.Change.UpdateParameter(ctx, prior.parameter(), m.parameter())
}

func (m *shovelModel) Delete(ctx context.Context, c tfkit.Call) error {
	return c.Client.DeleteParameter(ctx, shovelKind.component, m.key().Vhost, m.key().Name)
}
