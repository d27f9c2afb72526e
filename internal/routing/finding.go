package routing

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Code names a kind of finding. Users' pipelines filter on these, so they never change.
type Code string

// The codes of errors: dead letters are certainly lost.
const (
	ExchangeMissing Code = "exchange_missing"
	Unroutable      Code = "unroutable"
	Cycle           Code = "cycle"
)

// The codes of warnings.
const (
	SomeKeysUnroutable        Code = "some_keys_unroutable"
	ReasonUnroutable          Code = "reason_unroutable"
	PartialCycle              Code = "partial_cycle"
	DefaultLimitCycle         Code = "default_limit_cycle"
	RouteUnknown              Code = "route_unknown"
	RouteNotDurable           Code = "route_not_durable"
	Copied                    Code = "copied"
	TTLWithoutRoute           Code = "ttl_without_route"
	LengthLimitWithoutRoute   Code = "length_limit_without_route"
	DeliveryLimitWithoutRoute Code = "delivery_limit_without_route"
	DeadLetterQueueExpires    Code = "dead_letter_queue_expires"
	DeadLetterQueueFills      Code = "dead_letter_queue_fills"
	QueueExpiresFirst         Code = "queue_expires_first"
	AtLeastOnceIneffective    Code = "at_least_once_ineffective"
	OverflowIneffective       Code = "overflow_ineffective"
	PolicyShadowed            Code = "policy_shadowed"
	ArgumentMisspelt          Code = "argument_misspelt"
	UnfinishedRebuild         Code = "unfinished_rebuild"
)

// Codes lists every Code.
var Codes = []Code{
	ExchangeMissing, Unroutable, Cycle,
	SomeKeysUnroutable, ReasonUnroutable, PartialCycle, DefaultLimitCycle, RouteUnknown, RouteNotDurable, Copied,
	TTLWithoutRoute, LengthLimitWithoutRoute, DeliveryLimitWithoutRoute, DeadLetterQueueExpires, DeadLetterQueueFills,
	QueueExpiresFirst, AtLeastOnceIneffective, OverflowIneffective, PolicyShadowed, ArgumentMisspelt, UnfinishedRebuild,
}

// Severity is Error or Warning.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Severity returns the severity of every finding with the code.
func (c Code) Severity() Severity {
	if c == ExchangeMissing || c == Unroutable || c == Cycle {
		return Error
	}
	return Warning
}

// Finding is something wrong with where a queue's messages go when they die.
type Finding struct {
	Queue           string
	Code            Code
	Problem, Remedy string
	// Broken marks a path that drops dead letters which the configuration itself provides for, as
	// against a risk that someone may have chosen. Every error is Broken.
	Broken bool
}

// report collects the findings of one queue.
type report struct {
	queue string
	// subject stands for the queue in sentences, if it has no name.
	subject  string
	findings []Finding
}

// add records a finding. The problem is a predicate, with the queue as its subject.
func (r *report) add(code Code, remedy, problem string, args ...any) *Finding {
	r.findings = append(r.findings, Finding{
		Queue: r.queue, Code: code, Remedy: remedy, Broken: code.Severity() == Error,
		Problem: cmp.Or(r.subject, "Queue "+strconv.Quote(r.queue)) + " " + fmt.Sprintf(problem, args...),
	})
	return &r.findings[len(r.findings)-1]
}

// quoted lists the first few names.
func quoted(names []string) string {
	const shown = 4
	var parts []string
	for _, name := range names[:min(len(names), shown)] {
		parts = append(parts, strconv.Quote(name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(names)-shown)
	}
	return strings.Join(parts, ", ")
}

func (x *exchange) String() string {
	if x.Name == "" {
		return "the default exchange"
	}
	return fmt.Sprintf("exchange %q", x.Name)
}
