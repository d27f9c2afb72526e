//go:build unix

package testbroker

import (
	"slices"
	"strings"
	"testing"
)

func TestEnvironHidesTheProvidersVariables(t *testing.T) {
	got := Broker{Endpoint: "http://new", AMQPEndpoint: "amqp://new"}.Environ([]string{
		"RABBITMQ_ENDPOINT=https://production",
		"RABBITMQ_AMQP_ENDPOINT=amqps://production",
		"RABBITMQ_PASSWORD=secret",
		"RABBITMQ_TEST_AMQP_ENDPOINT=amqp://stale",
		"RABBITMQ_TEST_BROKER=conda",
		"RABBITMQ_VERSION=3.13.7",
		"PATH=/bin",
	})
	want := []string{
		"RABBITMQ_TEST_BROKER=conda",
		"RABBITMQ_VERSION=3.13.7",
		"PATH=/bin",
		"RABBITMQ_TEST_ENDPOINT=http://new",
		"RABBITMQ_TEST_AMQP_ENDPOINT=amqp://new",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProvideUsesTheNamedBroker(t *testing.T) {
	t.Setenv(EndpointVar, "http://named")
	t.Setenv(AMQPEndpointVar, "amqp://named")
	broker, err := Provide(t.Context())
	if err != nil || broker.Endpoint != "http://named" || broker.AMQPEndpoint != "amqp://named" {
		t.Errorf("got %q and %q, error %v", broker.Endpoint, broker.AMQPEndpoint, err)
	}
}

func TestProvideNamesABadSetting(t *testing.T) {
	for name, c := range map[string]struct{ endpoint, source, version, want string }{
		"half a named broker": {endpoint: "http://named", want: AMQPEndpointVar},
		"unknown source":      {source: "podman", want: "want docker or conda"},
		"partial version":     {source: " Conda ", version: "4.2", want: "a version such as 1.2.3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(EndpointVar, c.endpoint)
			t.Setenv(AMQPEndpointVar, "")
			t.Setenv(SourceVar, c.source)
			t.Setenv(VersionVar, c.version)
			if _, err := Provide(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got error %v, want one with %q", err, c.want)
			}
		})
	}
}
