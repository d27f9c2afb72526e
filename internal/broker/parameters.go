package broker

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

type parameterEntry struct {
	Component string         `json:"component"`
	Vhost     string         `json:"vhost"`
	Name      string         `json:"name"`
	Value     topology.Table `json:"value"`
}

func (e parameterEntry) parameter() topology.Parameter { return topology.Parameter(e) }

// Parameter reads a runtime parameter.
func (c *Client) Parameter(ctx context.Context, component, vhost, name string) (topology.Parameter, error) {
	e, err := get[parameterEntry](ctx, c, apiPath("parameters", component, vhost, name))
	return e.parameter(), err
}

// PutParameter makes or replaces a runtime parameter. Its error holds no part of a URI.
func (c *Client) PutParameter(ctx context.Context, p topology.Parameter) error {
	err := c.send(ctx, http.MethodPut, apiPath("parameters", p.Component, p.Vhost, p.Name), parameterEntry(p))
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status != http.StatusUnauthorized {
		refusal.Reason = withoutURIs(refusal.Reason, p.Component)
	}
	return err
}

// plainReason matches the reasons that quote no URI. The others repeat it whole, in parts or as
// a list of bytes, which no search for the secret would find.
var plainReason = regexp.MustCompile(`^[\w\s,.:'"<>\[\]-]*$`)

func withoutURIs(reason, component string) string {
	switch lower := strings.ToLower(reason); {
	case strings.Contains(lower, "component "+component+" not found"):
		return "it has no " + component + " component. Enable the plugin rabbitmq_" + strings.TrimSuffix(component, "-upstream")
	case strings.Contains(lower, "not allowed to connect to vhost"), strings.Contains(lower, "may not connect to vhost"):
		return "a URI without a host names a vhost that does not exist, or on which the provider's user has no permissions"
	case plainReason.MatchString(reason) && !strings.Contains(lower, "uri") && !strings.Contains(lower, "amqp:") && !strings.Contains(lower, "amqps:"):
		return reason
	}
	return "it does not accept the definition, most likely for a URI. Its reason is withheld, since it can repeat credentials. " +
		"Write amqp://user:password@host:port/vhost, with urlencode() around the user, the password and the vhost"
}

// DeleteParameter deletes a runtime parameter.
func (c *Client) DeleteParameter(ctx context.Context, component, vhost, name string) error {
	return c.remove(ctx, "parameters", component, vhost, name)
}
