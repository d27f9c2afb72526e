package routing

import (
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// Headers that the broker sets on a dead letter before it routes it, besides the reason.
const (
	headerLastDeathQueue    = "x-last-death-queue"
	headerLastDeathExchange = "x-last-death-exchange"
)

// truth is the answer to a question about a message that is only partly known.
// min is its "and", and max its "or".
type truth int

const (
	no truth = iota
	maybe
	yes
)

// letter is a message at the moment of its death.
type letter struct {
	// queue is empty for "any queue".
	key, queue, reason string
	// via is the exchange that the message was last published to, or unset if that is not known.
	via topology.Value
}

// has answers whether the dead letter has the header with that value.
func (l letter) has(name string, want topology.Value) truth {
	var got string
	known := false
	switch name {
	case topology.HeaderLastDeathReason:
		got, known = l.reason, true
	case headerLastDeathQueue:
		got, known = l.queue, l.queue != ""
	case headerLastDeathExchange:
		got, known = l.via.Text()
	}
	switch {
	case !known || want == topology.Unknown:
		return maybe
	case want.Is(got) || want == "null": // A void argument asks only that the header be there.
		return yes
	}
	return no
}

// matchHeaders weighs the arguments of a binding from a headers exchange.
func matchHeaders(arguments topology.Table, l letter) truth {
	if arguments["x-match"] == topology.Unknown {
		return maybe
	}
	mode, _ := arguments["x-match"].Text()
	every, some := yes, no
	for name, want := range arguments {
		if name == "x-match" || strings.HasPrefix(name, "x-") && !strings.HasSuffix(mode, "-with-x") {
			continue
		}
		match := l.has(name, want)
		every, some = min(every, match), max(some, match)
	}
	if strings.HasPrefix(mode, "any") {
		return some
	}
	return every
}

// onlyQueue returns the one queue whose dead letters the arguments can match, if they name one.
func onlyQueue(arguments topology.Table) (string, bool) {
	queue, ok := arguments[headerLastDeathQueue].Text()
	return queue, ok && arguments["x-match"].Is("all-with-x")
}
