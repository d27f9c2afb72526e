package broker_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
)

func TestParseEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"http://mq:15672": "http://mq:15672", "  HTTPS://mq/  ": "https://mq", "http://mq/api": "http://mq", "http://mq/api/": "http://mq",
		"http://mq/#/queues": "http://mq", "http://mq/#/queues/%2F/a@b": "http://mq", "http://mq/index.html#/": "http://mq", "http://mq/api/queues/%2F?page=1": "http://mq",
		"http://mq/#/queues/%2F/100%": "http://mq", "http://gw/mq/api": "http://gw/mq", "http://gw/api/mq/": "http://gw/api/mq", "http://gw/a%2Fb//": "http://gw/a%2Fb",
		"http://u:p%40@[::1]:15672/": "http://u:p%40@[::1]:15672",
	} {
		if got, err := broker.ParseEndpoint(text); err != nil || got.String() != want {
			t.Errorf("ParseEndpoint(%q) = %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "mq:15672", "amqp://u:secret@mq", "http://", "http://u:secret#@mq", "http://u:1/secret@mq", "http://u:secret%@mq"} {
		if got, err := broker.ParseEndpoint(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("ParseEndpoint(%q) = %v, %v; want an error without the password", text, got, err)
		}
	}
}

func FuzzParseEndpoint(f *testing.F) {
	for _, seed := range []string{"http://mq:15672/api", "https://u:p@mq/x/#/queues", "http://[::1]/a%2Fb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := broker.ParseEndpoint(text)
		if err != nil {
			return
		}
		if u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "" || strings.HasSuffix(u.EscapedPath(), "/") {
			t.Fatalf("%q gave %#v", text, u)
		}
	})
}
