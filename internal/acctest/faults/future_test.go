package faults

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
)

// as43 reports RabbitMQ 4.3 and, as it does for a delayed retry, a message that is neither ready nor unacknowledged.
func as43(w http.ResponseWriter, r *http.Request, next http.Handler) {
	answer := httptest.NewRecorder()
	r.Header.Del("Accept-Encoding")
	next.ServeHTTP(answer, r)
	body := regexp.MustCompile(`"rabbitmq_version":"[^"]*"`).ReplaceAll(answer.Body.Bytes(), []byte(`"rabbitmq_version":"4.3.5"`))
	body = regexp.MustCompile(`"messages":0`).ReplaceAll(body, []byte(`"messages":1`))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body)
}

func TestAccRabbitMQ43(t *testing.T) {
	t.Parallel()
	v, s := acctest.NewVhost(t), ttlQueue("quorum")
	d := newDriver(t, v, s.typeName)
	gated(t, v, d).set(as43)
	argument := func(kind, name, valueType string, value any) object {
		return object{"name": "q", "type": kind, "arguments": object{"type": []any{"object", object{name: valueType}}, "value": object{name: value}}}
	}
	wantError(t, d.apply(argument("classic", "x-queue-version", "number", 1)), "no classic queues of version 1")
	wantError(t, d.apply(argument("classic", "x-consumer-timeout", "number", 60000)), "does not take x-consumer-timeout")
	wantError(t, d.apply(argument("quorum", "x-delayed-retry-type", "string", "faild")), `Did you mean "failed"`)

	d.converge(s.first)
	wantError(t, d.apply(nil), "still holds 1 message", "delayed retry")
}
