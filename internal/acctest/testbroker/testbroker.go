//go:build unix

// Package testbroker starts throwaway RabbitMQ brokers on loopback.
//
// [Provide] gives a whole test run one plain broker. [StartCluster] gives a
// single test its own nodes to configure, stop, kill and restart.
package testbroker

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

const (
	// EndpointVar holds the URL of the management API, with credentials.
	EndpointVar = "RABBITMQ_TEST_ENDPOINT"
	// AMQPEndpointVar holds the URL of the AMQP listener, with credentials.
	AMQPEndpointVar = "RABBITMQ_TEST_AMQP_ENDPOINT"
	// SourceVar is "docker" or "conda". Unset, Docker is used if an engine answers.
	SourceVar = "RABBITMQ_TEST_BROKER"
	// VersionVar picks the version of RabbitMQ.
	VersionVar = "RABBITMQ_VERSION"

	defaultVersion = "4.2.5"
	loopback       = "127.0.0.1"
)

var defaultPlugins = []string{
	"rabbitmq_management",
	"rabbitmq_shovel",
	"rabbitmq_shovel_management",
	"rabbitmq_federation",
	"rabbitmq_federation_management",
	"rabbitmq_consistent_hash_exchange",
}

// Broker is a running broker. Both endpoints carry an administrator's credentials.
type Broker struct {
	Endpoint     string
	AMQPEndpoint string
	// Close stops the broker and removes its data, if this package started it.
	Close func() error
}

// Provide returns the broker that the user named in [EndpointVar], or else starts
// one. It never reads the provider's own variables, which may point at production.
func Provide(ctx context.Context) (Broker, error) {
	if endpoint := os.Getenv(EndpointVar); endpoint != "" {
		amqpEndpoint := os.Getenv(AMQPEndpointVar)
		if amqpEndpoint == "" {
			return Broker{}, fmt.Errorf("%s is set, so set %s too, as in amqp://user:password@host:5672", EndpointVar, AMQPEndpointVar)
		}
		return Broker{endpoint, amqpEndpoint, func() error { return nil }}, nil
	}

	switch source := strings.ToLower(strings.TrimSpace(os.Getenv(SourceVar))); {
	case source == "docker", source == "" && dockerAnswers(ctx):
		return startContainer(ctx)
	case source == "conda", source == "":
		cluster, err := StartCluster(ctx, Options{})
		if err != nil {
			return Broker{}, err
		}
		node := cluster.Nodes[0]
		return Broker{node.Endpoint, node.AMQPEndpoint, cluster.Close}, nil
	default:
		return Broker{}, fmt.Errorf("%s is %q: want docker or conda", SourceVar, source)
	}
}

// Environ returns env pointed at b, and without the provider's own variables.
func (b Broker) Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "RABBITMQ_TEST_") {
			return name == EndpointVar || name == AMQPEndpointVar
		}
		return strings.HasPrefix(name, "RABBITMQ_") && name != VersionVar
	})
	return append(env, EndpointVar+"="+b.Endpoint, AMQPEndpointVar+"="+b.AMQPEndpoint)
}

func version() string {
	return cmp.Or(strings.TrimSpace(os.Getenv(VersionVar)), defaultVersion)
}

// administrator is a broker's only user. The password is random because anyone
// on the machine can reach a loopback port.
type administrator struct{ name, password string }

func newAdministrator() administrator {
	return administrator{"tester", rand.Text()}
}

func (a administrator) url(scheme string, port int, path string) string {
	u := url.URL{Scheme: scheme, User: url.UserPassword(a.name, a.password), Host: address(port), Path: path}
	return u.String()
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}

// enabledPlugins returns the content of an enabled_plugins file.
func enabledPlugins(extra []string) string {
	return "[" + strings.Join(slices.Concat(defaultPlugins, extra), ",") + "]."
}
