package routing

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// last changes the queue that was added last.
func (v *vhost) last(change func(*topology.Queue)) *vhost {
	change(&v.Queues[len(v.Queues)-1])
	return v
}

func (v *vhost) quorum(name string, arguments ...any) *vhost {
	return v.queue(name, arguments...).last(func(q *topology.Queue) { q.Type = topology.Quorum })
}

// withRoute has exchange x, and queue "dead" bound to it.
func withRoute(t topology.ExchangeType, key string, dead ...any) *vhost {
	return newVhost().exchange("in", "topic").exchange("x", t).queue("dead", dead...).bind("x", "dead", key)
}

// retry has a work queue whose dead letters wait and come back, with their own keys.
func retry(kind topology.QueueType, work ...any) *vhost {
	return newVhost().exchange("in", "topic").exchange("retry", "fanout").
		queue("work", append(work, dlx, "retry")...).last(func(q *topology.Queue) { q.Type = kind }).bind("in", "work", "job.*").
		queue("wait", ttl, 1000, dlx, "in").bind("retry", "wait", "")
}

func ladder(kind topology.QueueType, work ...any) *vhost {
	typed := func(q *topology.Queue) { q.Type = kind }
	v := newVhost().exchange("in", "topic").exchange("return", "fanout").
		exchange("later", "headers", "alternate-exchange", "first").exchange("first", "headers", "alternate-exchange", "park").exchange("park", "fanout").
		queue("work", append(work, dlx, "later")...).last(typed).bind("in", "work", "job.*").bind("return", "work", "").
		queue("parked").last(typed).bind("park", "parked", "").byReason("first", "rung1", "rejected")
	v.Queues[1].Arguments = topology.KeepingArguments(kind, v.Version)
	for k, next := range []string{"rung2", "rung3", "parked"} {
		rung, back := fmt.Sprint("rung", k+1), fmt.Sprint("back", k+1)
		v.exchange(back, "fanout").chain(back, "return", "").queue(rung, ttl, 100, dlx, back).last(typed).
			byReason("later", next, "rejected", headerLastDeathExchange, back)
	}
	return v
}

func sixteenQueues() *vhost {
	v := withRoute("topic", "#")
	for i := range 16 {
		name := fmt.Sprint("q", i)
		v.queue(name, ttl, 1000, dlx, "x").bind("in", name, name+".#")
	}
	return v
}

// auditCases wants "queue:code", with "!" after a warning that is Broken.
var auditCases = map[string]struct {
	*vhost
	want string
}{
	"a sound route":              {withRoute("direct", "k").queue("q", ttl, 5, dlx, "x", dlk, "k"), ""},
	"missing exchange":           {newVhost().queue("q", dlx, "x"), "q:exchange_missing"},
	"missing exchange by policy": {newVhost().queue("q").policy("p", "^q", 0, "dead-letter-exchange", "x"), "q:exchange_missing"},
	"argument beats policy":      {withRoute("fanout", "").queue("q", dlx, "x").policy("p", "^q", 0, "dead-letter-exchange", "y"), ""},
	"mistyped key":               {withRoute("direct", "k").queue("q", dlx, "x", dlk, "K"), "q:unroutable"},
	"no key, bound by another":   {withRoute("direct", "dead").queue("q", dlx, "x").bind("in", "q", "order.*"), "q:unroutable"},
	"no key and no binding":      {withRoute("direct", "dead").queue("q", dlx, "x"), "q:unroutable"},
	"no key, bound by its name":  {withRoute("direct", "q").queue("q", dlx, "x"), ""},
	"only its name is routed":    {withRoute("direct", "q").queue("q", dlx, "x").bind("in", "q", "a"), "q:some_keys_unroutable!"},
	"empty key is not no key":    {withRoute("direct", "q").queue("q", dlx, "x", dlk, ""), "q:unroutable"},
	"sixteen share a topic":      {sixteenQueues(), ""},
	"some keys":                  {withRoute("topic", "a.*").queue("q", dlx, "x").bind("in", "q", "a.#"), "q:some_keys_unroutable!"},
	"two patterns cover one":     {withRoute("topic", "a.*.#").bind("x", "dead", "a").queue("q", dlx, "x").bind("in", "q", "a.#"), ""},
	"default exchange":           {newVhost().queue("dead").queue("q", dlx, "", dlk, "dead").queue("r", dlx, "", dlk, "none"), "r:unroutable"},
	"alternate by policy": {
		withRoute("fanout", "").exchange("y", "direct").policy("p", "^y", 0, "alternate-exchange", "x").queue("q", dlx, "y", dlk, "k"), "",
	},
	"a dead end is no case for the alternate": {
		withRoute("fanout", "").exchange("y", "direct", "alternate-exchange", "x").chain("y", "in", "k").queue("q", dlx, "y", dlk, "k"), "q:unroutable",
	},
	"exchanges in a ring": {newVhost().exchange("a", "fanout").exchange("b", "fanout").chain("a", "b", "").chain("b", "a", "").queue("q", dlx, "a"), "q:unroutable"},

	"plugin type":         {withRoute("x-consistent-hash", "1").queue("q", dlx, "x", dlk, "k"), "q:route_unknown"},
	"publisher's headers": {newVhost().exchange("x", "headers").queue("dead").bind("x", "dead", "", "h", 1).queue("q", dlx, "x"), "q:route_unknown"},
	"x- headers ignored":  {newVhost().exchange("x", "headers").queue("dead").bind("x", "dead", "", "x-h", 1).queue("q", dlx, "x"), ""},
	"a configured reason": {newVhost().exchange("x", "headers").queue("dead").byReason("x", "dead", "rejected").queue("q", ttl, 5, dlx, "x").queue("r", dlx, "x"), "q:reason_unroutable!"},
	"rejection":           {newVhost().exchange("x", "headers").queue("dead").byReason("x", "dead", "expired").queue("q", ttl, 5, dlx, "x"), "q:reason_unroutable"},
	"by queue": {
		newVhost().exchange("x", "headers").queue("dead").bind("x", "dead", "", "x-match", "all-with-x", headerLastDeathQueue, "q").queue("q", dlx, "x").queue("r", dlx, "x"),
		"r:unroutable",
	},

	"delay into a live exchange": {newVhost().exchange("in", "topic").queue("app").bind("in", "app", "a.*").queue("delay", ttl, 5, dlx, "in", dlk, "a.b"), ""},
	"delay of any key": {
		newVhost().exchange("in", "topic").exchange("later", "fanout").queue("app").bind("in", "app", "a.*").queue("delay", ttl, 5, dlx, "in").bind("later", "delay", ""),
		"delay:some_keys_unroutable",
	},
	"retry by rejection":    {retry(topology.Classic), ""},
	"retry by expiry":       {retry(topology.Classic, ttl, 5), "wait:cycle work:cycle"},
	"retry by length":       {retry(topology.Classic, "x-max-length", 5), "wait:cycle work:cycle"},
	"retry by limit":        {retry(topology.Quorum, "x-delivery-limit", 5), "wait:cycle work:cycle"},
	"retry, default limit":  {retry(topology.Quorum), "work:default_limit_cycle"},
	"retry, no limit":       {retry(topology.Quorum, "x-delivery-limit", -1), ""},
	"back to itself":        {newVhost().queue("q", ttl, 5, dlx, ""), "q:cycle"},
	"a copy survives":       {withRoute("fanout", "").queue("q", ttl, 5, dlx, "x", dlk, "k").bind("x", "q", ""), "q:partial_cycle q:copied"},
	"ladder":                {ladder(topology.Classic), ""},
	"ladder with limits":    {ladder(topology.Classic, ttl, 5, "x-max-length", 5), ""},
	"quorum ladder":         {ladder(topology.Quorum), ""},
	"quorum ladder, limits": {ladder(topology.Quorum, ttl, 5, "x-max-length", 5, "x-delivery-limit", 3), ""},

	"no route": {
		newVhost().queue("a", ttl, 5).queue("b", "x-max-length-bytes", 5).queue("c", "x-max-length", 5, "x-overflow", "reject-publish").quorum("d").quorum("e", "x-delivery-limit", -1),
		"a:ttl_without_route b:length_limit_without_route d:delivery_limit_without_route",
	},
	"dead letters expire": {withRoute("fanout", "", ttl, 5).queue("q", dlx, "x"), "dead:dead_letter_queue_expires"},
	"their queue expires": {withRoute("fanout", "", "x-expires", 5000).queue("q", dlx, "x"), "dead:dead_letter_queue_expires"},
	"their queue fills":   {withRoute("fanout", "", "x-max-length", 5).queue("q", dlx, "x"), "dead:dead_letter_queue_fills"},
	"refused at-least-once": {
		withRoute("fanout", "").quorum("work", dlx, "x", "x-max-length", 5, "x-overflow", "reject-publish").
			quorum("a", dlx, "", dlk, "work", "x-overflow", "reject-publish", "x-dead-letter-strategy", "at-least-once"), "",
	},
	"refused at-most-once": {
		withRoute("fanout", "").quorum("work", dlx, "x", "x-max-length", 5, "x-overflow", "reject-publish").
			quorum("a", dlx, "", dlk, "work", "x-overflow", "reject-publish", "x-dead-letter-strategy", "at-least-once").queue("b", dlx, "", dlk, "work"),
		"work:dead_letter_queue_fills",
	},
	"copies":          {withRoute("fanout", "").queue("more").bind("x", "more", "").queue("q", dlx, "x"), "q:copied"},
	"transient route": {withRoute("fanout", "").last(func(q *topology.Queue) { q.Durable = false }).queue("q", dlx, "x"), "q:route_not_durable"},
	"transient tap": {
		withRoute("fanout", "").queue("tap").last(func(q *topology.Queue) { q.Durable = false }).bind("x", "tap", "").queue("q", dlx, "x"), "q:copied",
	},
	"expires first": {withRoute("fanout", "").queue("q", dlx, "x", ttl, 9000, "x-expires", 5000), "q:queue_expires_first"},
	"at-least-once": {withRoute("fanout", "").quorum("q", dlx, "x", "x-dead-letter-strategy", "at-least-once"), "q:at_least_once_ineffective"},
	"overflow":      {withRoute("fanout", "").quorum("q", dlx, "x", "x-overflow", "reject-publish-dlx"), "q:overflow_ineffective"},
	"overflow by policy": {
		withRoute("fanout", "").quorum("q", dlx, "x", "x-overflow", "reject-publish").policy("p", "^q", 0, "overflow", "drop-head"), "q:overflow_ineffective",
	},
	"shadowed":   {newVhost().queue("q").policy("low", "^q", 0, "dead-letter-exchange", "x").policy("high", ".*", 1, "queue-version", 2), "q:policy_shadowed"},
	"overridden": {newVhost().queue("q").policy("low", "", 0, "expires", 9000).policy("high", "^q", 1, "expires", 5000), ""},
	"tied":       {newVhost().queue("q").policy("a", "", 0, "expires", 9000).policy("b", "^q", 0, "expires", 5000), "q:policy_shadowed"},
	"skipped":    {newVhost().queue("q").policy("p", "^q", 0, "message-ttl", 5, "delivery-limit", 5), "q:policy_shadowed"},
	"misspelt":   {newVhost().queue("q", "x-mesage-ttl", 5, "x-plugin-thing", 1), "q:argument_misspelt"},
	"rebuild": {
		withRoute("fanout", "").queue("q", dlx, "x").exchange(topology.ScratchFor("dead").Exchange, "fanout").
			quorum(topology.ScratchFor("dead").Backlog).quorum(topology.ScratchFor("dead").Traffic).bind("x", topology.ScratchFor("dead").Traffic, ""),
		"dead:unfinished_rebuild",
	},
}

func summary(findings []Finding) string {
	var parts []string
	for _, f := range findings {
		part := f.Queue + ":" + string(f.Code)
		if f.Broken && f.Code.Severity() == Warning {
			part += "!"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestAudit(t *testing.T) {
	t.Parallel()
	unseen := slices.Clone(Codes)
	for name, c := range auditCases {
		findings := Analyse(c.Snapshot).Findings
		if got := summary(findings); got != c.want {
			t.Errorf("%s: found %q, want %q", name, got, c.want)
		}
		for _, f := range findings {
			t.Logf("%s: %s | %s", f.Code, f.Problem, f.Remedy)
			unseen = slices.DeleteFunc(unseen, func(code Code) bool { return code == f.Code })
			if !strings.HasSuffix(f.Problem, ".") || !strings.HasSuffix(f.Remedy, ".") || strings.Contains(f.Problem, "%!") || !slices.Contains(Codes, f.Code) {
				t.Errorf("%s: %+v is malformed", name, f)
			}
		}
	}
	if len(unseen) > 0 {
		t.Errorf("no case finds %q", unseen)
	}
}

func TestNoDefaultDeliveryLimitBefore4(t *testing.T) {
	t.Parallel()
	v := retry(topology.Quorum).quorum("alone")
	v.Version = topology.Version{Major: 3, Minor: 13}
	if got := summary(Analyse(v.Snapshot).Findings); got != "" {
		t.Errorf("found %q", got)
	}
}

func TestTheProvidersLadderIsSound(t *testing.T) {
	t.Parallel()
	for _, kind := range []topology.QueueType{topology.Classic, topology.Quorum} {
		v := newVhost().exchange("in", "topic")
		l := topology.Ladder{Name: "jobs", Delays: []int64{100, 300, 600}, Type: kind, Version: v.Version}
		layout := l.Layout(topology.Past{})
		v.Queues, v.Exchanges, v.Bindings = layout.Queues, append(v.Exchanges, layout.Exchanges...), layout.Bindings
		v.Bindings = append(v.Bindings, l.Name.ReturnBinding("", "work"))
		v.quorum("work", dlx, l.Name.Entry(), ttl, 5, "x-max-length", 5, "x-delivery-limit", 3).bind("in", "work", "job.*")
		if found := Analyse(v.Snapshot).Findings; len(found) > 0 {
			t.Errorf("%s: found %+v", kind, found)
		}
	}
}
