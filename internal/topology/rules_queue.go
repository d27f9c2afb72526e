package topology

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

var (
	classicOnly = []QueueType{Classic}
	quorumOnly  = []QueueType{Quorum}
	streamOnly  = []QueueType{Stream}
	notStream   = []QueueType{Classic, Quorum}
	anyType     = []QueueType{Classic, Quorum, Stream}
)

// queueArguments lists the broker's own arguments and the queue types that take each.
var queueArguments = map[string][]QueueType{
	"x-message-ttl": notStream, "x-expires": notStream, "x-max-length": notStream, "x-max-length-bytes": anyType,
	"x-overflow": notStream, "x-dead-letter-exchange": notStream, "x-dead-letter-routing-key": notStream,
	"x-dead-letter-strategy": quorumOnly, "x-delivery-limit": quorumOnly,
	ArgMaxPriority: classicOnly, ArgSingleActiveConsumer: notStream, ArgQueueType: anyType, ArgConsumerTimeout: anyType,
	"x-queue-mode": classicOnly, "x-queue-version": classicOnly, "x-queue-master-locator": classicOnly,
	"x-queue-leader-locator": anyType, "x-quorum-initial-group-size": quorumOnly, "x-quorum-target-group-size": anyType,
	"x-max-in-memory-length": quorumOnly, "x-max-in-memory-bytes": quorumOnly,
	"x-max-age": streamOnly, "x-stream-max-segment-size-bytes": streamOnly, "x-initial-cluster-size": streamOnly,
	"x-stream-filter-size-bytes": anyType,
	"x-delayed-retry-type":       quorumOnly, "x-delayed-retry-min": quorumOnly, "x-delayed-retry-max": quorumOnly,
	"x-consumer-disconnected-timeout": quorumOnly,
}

var argumentsSince43 = []string{"x-delayed-retry-type", "x-delayed-retry-min", "x-delayed-retry-max", "x-consumer-disconnected-timeout"}

// nearNames are what people write for an argument, too far from it for edit distance to tell.
var nearNames = map[string]string{
	"ttl": "x-message-ttl", "expiration": "x-message-ttl", "queuettl": "x-expires", "dlx": "x-dead-letter-exchange",
	"deadletterkey": "x-dead-letter-routing-key", "maxbytes": "x-max-length-bytes",
}

var maxAge = regexp.MustCompile(`^0*[1-9][0-9]*[YMDhms]$`)

// CheckQueue checks a queue's flags and arguments, though not its name. Its type and the version
// may be unknown; the rules that need them then say nothing.
func CheckQueue(q Queue, v Version) Problems {
	s := q.Settings()
	ps := CheckSettingValues(s, Setting.Argument, v)
	ps = append(ps, CheckSettingsTogether(s, Setting.Argument, q.Type)...)
	if s[DeadLetterRoutingKey].Known() && !s[DeadLetterExchange].IsSet() {
		ps.add(Refused, DeadLetterRoutingKey.Argument(), "A dead-letter routing key needs a dead-letter exchange",
			"The broker wants both as arguments; an exchange from a policy does not count. Add x-dead-letter-exchange.")
	}
	if q.Type == Quorum || q.Type == Stream {
		if !q.Durable {
			ps.add(Refused, FieldDurable, "A "+string(q.Type)+" queue must be durable", "Set durable = true, or use a classic queue.")
		}
		if q.AutoDelete {
			ps.add(Refused, FieldAutoDelete, "A "+string(q.Type)+" queue cannot be auto-delete", "Set auto_delete = false, or use a classic queue.")
		}
	} else if !q.Durable && v.AtLeast(4, 3) {
		ps.add(Risky, FieldDurable, "RabbitMQ "+v.String()+" refuses non-durable queues by default",
			"Set durable = true, unless the broker permits the deprecated feature transient_nonexcl_queues.")
	}
	for _, key := range q.Arguments.Keys() {
		ps.argumentKey(key, q, v)
	}
	ps.otherArgumentValues(q.Arguments)
	if v.AtLeast(4, 3) {
		ps.argumentsFrom43(q.Arguments)
	}
	return ps
}

func (ps *Problems) argumentKey(key string, q Queue, v Version) {
	types, own := queueArguments[key]
	switch {
	case key == "x-queue-leader-locator" && v.Before(4, 0):
		types = []QueueType{Quorum, Stream}
	case key == ArgConsumerTimeout && v.AtLeast(4, 3):
		types = quorumOnly
	}
	switch {
	case len(key) > MaxNameBytes:
		ps.add(Harmful, key, "Argument name too long", "AMQP carries at most %d bytes in an argument's name. Shorten it.", MaxNameBytes)
	case !own:
		if meant, ok := MisspeltArgument(key); ok {
			ps.add(Ignored, key, "Misspelt queue argument", "The broker would accept %q and ignore it. Did you mean %q?", key, meant)
		}
	case q.Arguments[key] == Unknown: // It may turn out to be null.
	case slices.Contains(argumentsSince43, key) && v.Before(4, 3):
		ps.add(Ignored, key, key+" needs RabbitMQ 4.3", "RabbitMQ %s would accept it and ignore it. Remove it, or upgrade the broker.", v)
	case q.Type != "" && slices.Contains(anyType, q.Type) && !slices.Contains(types, q.Type):
		ps.add(Refused, key, "A "+string(q.Type)+" queue does not take "+key, "Remove it, or make this a %s queue.", types[0])
	}
}

func (ps *Problems) otherArgumentValues(args Table) {
	if n, ok := ps.atLeast(Refused, ArgMaxPriority, args[ArgMaxPriority], 0); ok && n > 255 {
		ps.add(Refused, ArgMaxPriority, "Invalid "+ArgMaxPriority, "%d is too high. Use at most 255.", n)
	}
	if v := args[ArgSingleActiveConsumer]; v.Known() {
		if _, ok := v.Bool(); !ok {
			ps.add(Refused, ArgSingleActiveConsumer, "Invalid "+ArgSingleActiveConsumer, "The broker wants true or false here, without quotes, not %s.", v)
		}
	}
	ps.atLeast(Ignored, ArgConsumerTimeout, args[ArgConsumerTimeout], 0)
	for _, key := range []string{"x-max-in-memory-length", "x-max-in-memory-bytes", "x-stream-max-segment-size-bytes", "x-stream-filter-size-bytes"} {
		ps.atLeast(Refused, key, args[key], 0)
	}
	for _, key := range []string{"x-quorum-initial-group-size", "x-initial-cluster-size"} {
		ps.atLeast(Refused, key, args[key], 1)
	}
	if n, ok := ps.atLeast(Refused, "x-queue-version", args["x-queue-version"], 1); ok && n > 2 {
		ps.add(Refused, "x-queue-version", "Invalid x-queue-version", "Use 1 or 2, or leave it unset.")
	}
	ps.oneOf("x-queue-mode", args["x-queue-mode"], "default", "lazy")
	ps.oneOf("x-queue-leader-locator", args["x-queue-leader-locator"], "client-local", "balanced", "random", "least-leaders", "min-masters")
	if age, ok := ps.text("x-max-age", args["x-max-age"]); ok && !maxAge.MatchString(age) {
		ps.add(Refused, "x-max-age", "Invalid x-max-age", "Write a positive number and one of the units Y, M, D, h, m and s, such as \"7D\".")
	}
}

func (ps *Problems) argumentsFrom43(args Table) {
	if args["x-queue-version"] == Int(1) {
		ps.add(Refused, "x-queue-version", "RabbitMQ 4.3 has no classic queues of version 1", "Use 2, or leave it unset.")
	}
	if args["x-queue-master-locator"].Known() {
		ps.add(Risky, "x-queue-master-locator", "RabbitMQ 4.3 refuses x-queue-master-locator by default",
			"Use x-queue-leader-locator, unless the broker permits the deprecated feature queue_master_locator.")
	}
	ps.atLeast(Refused, "x-consumer-disconnected-timeout", args["x-consumer-disconnected-timeout"], 0)
	ps.atLeast(Ignored, "x-delayed-retry-min", args["x-delayed-retry-min"], 0)
	ps.atLeast(Ignored, "x-delayed-retry-max", args["x-delayed-retry-max"], 0)
	ps.oneOf("x-delayed-retry-type", args["x-delayed-retry-type"], "disabled", "all", "failed", "returned")
}

// IntegerArgument reports whether the broker wants an integer for the queue argument.
func IntegerArgument(key string) bool {
	_, own := queueArguments[key]
	return own && slices.ContainsFunc(
		[]string{"-ttl", "-expires", "-length", "-bytes", "-limit", "-priority", "-timeout", "-version", "-size", "-min", "-max"},
		func(suffix string) bool { return strings.HasSuffix(key, suffix) })
}

var argumentNames = func() []string {
	names := make([]string, 0, len(queueArguments))
	for name := range queueArguments {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}()

// MisspeltArgument returns the broker's own argument that an unknown key was most likely meant to be.
func MisspeltArgument(key string) (string, bool) {
	if _, own := queueArguments[key]; own {
		return "", false
	}
	if meant, ok := nearNames[skeleton(key)]; ok {
		return meant, true
	}
	return nearest(key, argumentNames)
}

// nearest returns the choice that differs from text only by case, punctuation or a slip or two.
func nearest(text string, choices []string) (string, bool) {
	best, bestDistance := "", 3
	bare := skeleton(text)
	for _, choice := range choices {
		want := skeleton(choice)
		if max(len(bare)-len(want), len(want)-len(bare)) > 2 {
			continue
		}
		if d := levenshtein.Distance(bare, want, nil); d < bestDistance && d <= len(want)/4 {
			best, bestDistance = choice, d
		}
	}
	return best, best != ""
}

var punctuation = strings.NewReplacer("-", "", "_", "", " ", "", ".", "")

func skeleton(key string) string {
	key = strings.ToLower(strings.TrimSpace(key))
	return punctuation.Replace(strings.TrimPrefix(strings.TrimPrefix(key, "x-"), "x_"))
}
