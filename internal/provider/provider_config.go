package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"golang.org/x/net/http/httpguts"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
)

const (
	defaultRequestTimeout = 60 * time.Second
	defaultMaxRetries     = 5
)

type providerModel struct {
	Endpoint       types.String            `tfsdk:"endpoint"`
	AMQPEndpoint   types.String            `tfsdk:"amqp_endpoint"`
	Username       types.String            `tfsdk:"username"`
	Password       types.String            `tfsdk:"password"`
	Token          types.String            `tfsdk:"token"`
	Headers        map[string]types.String `tfsdk:"headers"`
	Insecure       types.Bool              `tfsdk:"insecure"`
	CACertFile     types.String            `tfsdk:"cacert_file"`
	ClientCertFile types.String            `tfsdk:"clientcert_file"`
	ClientKeyFile  types.String            `tfsdk:"clientkey_file"`
	Proxy          types.String            `tfsdk:"proxy"`
	RequestTimeout types.String            `tfsdk:"request_timeout"`
	MaxRetries     types.Int64             `tfsdk:"max_retries"`
}

func (p *rabbitmqProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	text := func(description string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	secret := func(description string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Manages RabbitMQ queues with time-to-live and dead-lettering, and the objects around them, without losing messages.",
		Attributes: map[string]schema.Attribute{
			"endpoint": text("URL of the management API, with any path prefix. A trailing `/`, `/api` or `/#/queues` is ignored. Redirects are not followed. Variable: `RABBITMQ_ENDPOINT`."),
			"amqp_endpoint": secret("`amqp://` or `amqps://` URL, used to rebuild and redrive, and for live counts. Defaults to the host of `endpoint` and the listener that the broker reports " +
				"(the standard port for a user without the `monitoring` tag); always `amqps` when `endpoint` is `https`. Credentials in it replace the provider's. Variable: `RABBITMQ_AMQP_ENDPOINT`."),
			"username":        text("User name. Variable: `RABBITMQ_USERNAME`."),
			"password":        secret("Password. Variable: `RABBITMQ_PASSWORD`."),
			"token":           secret("OAuth 2 bearer token, in place of `username` and `password`. Variable: `RABBITMQ_TOKEN`."),
			"cacert_file":     text("Path of a PEM file with the certificate authorities to trust, on both ports. Variable: `RABBITMQ_CACERT`."),
			"clientcert_file": text("Path of a PEM client certificate, for both ports. Variable: `RABBITMQ_CLIENTCERT`."),
			"clientkey_file":  text("Path of the client certificate's PEM key. Variable: `RABBITMQ_CLIENTKEY`."),
			"proxy":           secret("URL of a proxy for the management API. Without it, `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply. AMQP never uses a proxy. Variable: `RABBITMQ_PROXY`."),
			"insecure": schema.BoolAttribute{
				Optional: true, MarkdownDescription: "Skip verification of the broker's certificate. Variable: `RABBITMQ_INSECURE`.",
			},
			"headers": schema.MapAttribute{
				Optional: true, Sensitive: true, ElementType: types.StringType,
				MarkdownDescription: "Headers to add to every management request, for a gateway in front of the broker.",
			},
			"request_timeout": schema.StringAttribute{
				Optional: true, Validators: tfkit.IsDuration(),
				MarkdownDescription: "How long one attempt at a request, or the confirmation of one batch of moved messages, may take. At least `1s`; defaults to `1m`.",
			},
			"max_retries": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(0, 100)},
				MarkdownDescription: "How often to repeat a request after a lost connection, HTTP 429 or a server error, waiting 0.2 to 5 seconds in between. Defaults to 5.",
			},
		},
	}
}

func setting(value types.String, variable string) string {
	if value.IsNull() {
		return os.Getenv(variable)
	}
	return value.ValueString()
}

// config reports its errors without an attribute path, because Terraform would print the
// attribute's line, and that may hold a secret.
func (m providerModel) config(diags *diag.Diagnostics) broker.Config {
	check := func(name string, err error) {
		if err != nil {
			diags.AddError("Invalid provider setting: "+name, strings.TrimSuffix(err.Error(), ".")+".")
		}
	}
	optionalURL := func(name, text string, parse func(string) (*url.URL, error)) *url.URL {
		if strings.TrimSpace(text) == "" {
			return nil
		}
		u, err := parse(text)
		check(name, err)
		return u
	}
	cfg := broker.Config{
		Endpoint:     optionalURL("endpoint", setting(m.Endpoint, "RABBITMQ_ENDPOINT"), broker.ParseEndpoint),
		AMQPEndpoint: optionalURL("amqp_endpoint", setting(m.AMQPEndpoint, "RABBITMQ_AMQP_ENDPOINT"), broker.ParseAMQPEndpoint),
		Proxy:        optionalURL("proxy", setting(m.Proxy, "RABBITMQ_PROXY"), broker.ParseProxy),
		Timeout:      defaultRequestTimeout,
		MaxRetries:   defaultMaxRetries,
		Headers:      map[string]string{},
	}
	if diags.HasError() {
		return cfg
	}
	if cfg.Endpoint == nil {
		check("endpoint", errors.New("it is not set. Set endpoint, or RABBITMQ_ENDPOINT, to the management URL"))
		return cfg
	}
	check("credentials", m.credentials(&cfg))

	insecure, err := m.Insecure.ValueBool(), error(nil)
	if text := strings.TrimSpace(os.Getenv("RABBITMQ_INSECURE")); m.Insecure.IsNull() && text != "" {
		if insecure, err = strconv.ParseBool(strings.ToLower(text)); err != nil {
			check("insecure", fmt.Errorf("RABBITMQ_INSECURE is %q. Use true or false", text))
		}
	}
	cfg.TLS, err = broker.LoadTLS(setting(m.CACertFile, "RABBITMQ_CACERT"),
		setting(m.ClientCertFile, "RABBITMQ_CLIENTCERT"), setting(m.ClientKeyFile, "RABBITMQ_CLIENTKEY"), insecure)
	check("TLS", err)

	for name, value := range m.Headers {
		text := strings.TrimSpace(value.ValueString())
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			check("headers", fmt.Errorf("the name or the value of %q has a character that HTTP does not allow", name))
		} else if !value.IsNull() {
			cfg.Headers[name] = text
		}
	}
	if ms, ok := tfkit.Milliseconds(m.RequestTimeout).Int(); ok {
		if ms < 1000 || ms > (24*time.Hour).Milliseconds() {
			check("request_timeout", fmt.Errorf("%d ms is not between 1s and 1d. A bare number is milliseconds; for seconds, write \"30s\"", ms))
		}
		cfg.Timeout = time.Duration(ms) * time.Millisecond
	}
	if !m.MaxRetries.IsNull() {
		cfg.MaxRetries = int(m.MaxRetries.ValueInt64())
	}
	return cfg
}

// credentials prefers attributes to the endpoint's own user and password, and both to variables.
func (m providerModel) credentials(cfg *broker.Config) error {
	inURL, _ := cfg.Endpoint.User.Password()
	cfg.Username, cfg.Password = cmp.Or(m.Username.ValueString(), cfg.Endpoint.User.Username()), cmp.Or(m.Password.ValueString(), inURL)
	if cfg.Password == "" {
		cfg.Token = strings.TrimSpace(setting(m.Token, "RABBITMQ_TOKEN"))
	} else if m.Token.ValueString() != "" {
		return errors.New("both a token and a password are set. Remove one")
	}
	if scheme, token, ok := strings.Cut(cfg.Token, " "); ok && strings.EqualFold(scheme, "bearer") {
		cfg.Token = strings.TrimSpace(token)
	}
	if cfg.Token != "" {
		if !httpguts.ValidHeaderFieldValue(cfg.Token) {
			return errors.New("the token has a line break or another character that HTTP does not allow")
		}
		return nil
	}
	cfg.Username, cfg.Password = cmp.Or(cfg.Username, os.Getenv("RABBITMQ_USERNAME")), cmp.Or(cfg.Password, os.Getenv("RABBITMQ_PASSWORD"))
	if cfg.Username == "" || cfg.Password == "" {
		return errors.New("they are not set. Set username and password (or RABBITMQ_USERNAME and RABBITMQ_PASSWORD), or token")
	}
	return nil
}
