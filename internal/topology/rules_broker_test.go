package topology_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/acctest"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// TestAccRulesAgreeWithTheBroker declares each value on each queue type. What the broker refuses must
// break a rule. What it accepts must break none, unless the table says that it is a trap.
func TestAccRulesAgreeWithTheBroker(t *testing.T) {
	t.Parallel()
	v := acctest.NewVhost(t)
	long := `"` + strings.Repeat("k", 256) + `"`
	const dlx = `"x-dead-letter-exchange":"x",`
	numbers := []string{"-1", "0", "1", "1.5", "1000.0", `"1000"`, "true", "315360000000", "315360000001", "9223372036854775807", "9223372036854775808"}
	values := map[string][]string{
		`"x-message-ttl"`: numbers, `"x-expires"`: slices.Delete(slices.Clone(numbers), 2, 3), `"x-max-length"`: numbers, `"x-max-length-bytes"`: numbers,
		`"x-max-priority"`:                  {"-1", "0", "255", "256", `"5"`},
		`"x-single-active-consumer"`:        {"true", "false", `"true"`, "1"},
		`"x-delivery-limit"`:                {"0", "5", "-1", "-2", `"2"`},
		`"x-consumer-timeout"`:              {"60000", "-1", `"1000"`},
		`"x-overflow"`:                      {`"drop-head"`, `"reject-publish"`, `"reject-publish-dlx"`, `"Drop-Head"`, "1"},
		dlx + `"x-overflow"`:                {`"reject-publish-dlx"`},
		`"x-dead-letter-exchange"`:          {`""`, `"missing"`, long, "5"},
		`"x-dead-letter-routing-key"`:       {`"k"`},
		dlx + `"x-dead-letter-routing-key"`: {`""`, `"k"`, long, "404"},
		dlx + `"x-dead-letter-strategy"`:    {`"at-most-once"`, `"at-least-once"`, `"twice"`},
		`"x-queue-mode"`:                    {`"lazy"`, `"idle"`},
		`"x-queue-version"`:                 {"2", "3"},
		`"x-queue-leader-locator"`:          {`"balanced"`, `"client-local"`, `"nearest"`},
		`"x-quorum-initial-group-size"`:     {"1", "0"},
		`"x-max-age"`:                       {`"7D"`, `"7d"`},
		`"x-delayed-retry-min"`:             {"1000"},
		`"x-mesage-ttl"`:                    {"5"},
		`"x-plugin-argument"`:               {"5", `"s"`},

		dlx + `"x-overflow":"reject-publish","x-dead-letter-strategy"`: {`"at-least-once"`},
		`"x-overflow":"reject-publish","x-dead-letter-strategy"`:       {`"at-least-once"`},
	}
	trap := func(kind topology.QueueType, arguments string) bool {
		return strings.HasSuffix(arguments, long) || slices.Contains([]string{
			`"x-delivery-limit":-2`, `"x-delivery-limit":"2"`, `"x-consumer-timeout":-1`, `"x-consumer-timeout":"1000"`, `"x-mesage-ttl":5`,
			`"x-overflow":"reject-publish-dlx"`, dlx + `"x-dead-letter-strategy":"at-least-once"`, `"x-overflow":"reject-publish","x-dead-letter-strategy":"at-least-once"`,
		}, arguments) ||
			arguments == dlx+`"x-overflow":"reject-publish-dlx"` && kind == topology.Quorum ||
			arguments == `"x-delivery-limit":-1` && v.Version.Before(4, 0) ||
			arguments == `"x-delayed-retry-min":1000` && v.Version.Before(4, 3)
	}

	n := 0
	check := func(q topology.Queue, isTrap bool) {
		if q.Name == "" {
			n++
			q.Name = fmt.Sprint("q", n)
		}
		status, reply := v.Try("PUT", "queues/%v/"+url.PathEscape(q.Name), acctest.JSON{"durable": q.Durable, "auto_delete": q.AutoDelete, "arguments": q.DeclareArguments()})
		problems := append(topology.CheckName("queue", q.Name), topology.CheckQueue(q, v.Version)...)
		broken, saidRefused := len(problems.AtLeast(topology.Ignored)) > 0, len(problems.AtLeast(topology.Refused)) > 0
		if accepted := status < 300; accepted && (broken != isTrap || saidRefused) || !accepted && !broken {
			t.Errorf("%s queue %.20q with %.120s: the broker says %d %.200s; the rules say %v", q.Type, q.Name, q.Arguments.Value(), status, reply, problems)
		}
	}
	for _, kind := range []topology.QueueType{topology.Classic, topology.Quorum} {
		for key, list := range values {
			for _, value := range list {
				arguments, _ := topology.Value("{" + key + ":" + value + "}").Table()
				check(topology.Queue{Type: kind, Durable: true, Arguments: arguments}, trap(kind, key+":"+value))
			}
		}
		check(topology.Queue{Type: kind}, false)
		check(topology.Queue{Type: kind, Durable: true, AutoDelete: true}, false)
	}
	for _, name := range []string{"amq.q", "AMQ.q", ".", "..", "...", "a\nb", "a\rb", "a\tb", `/+%?#\ é`, strings.Repeat("n", 255), strings.Repeat("n", 256), strings.Repeat("é", 128)} {
		check(topology.Queue{Name: name, Type: topology.Classic, Durable: true}, strings.ContainsAny(name, "\r\n"))
	}
}
