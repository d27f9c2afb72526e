package topology

import (
	"errors"
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2/syntax"
)

// Fields of a policy's Problem that are not keys of its definition.
const (
	FieldPattern    = "pattern"
	FieldApplyTo    = "apply-to"
	FieldPriority   = "priority"
	FieldDefinition = "definition"
)

// Values of Policy.ApplyTo.
const (
	ApplyToAll       = "all"
	ApplyToExchanges = "exchanges"
	ApplyToQueues    = "queues"
	ApplyToClassic   = "classic_queues"
	ApplyToQuorum    = "quorum_queues"
	ApplyToStreams   = "streams"
)

const keyMaxAge = "max-age"

// Equal reports whether both are the same to the broker.
func (p Policy) Equal(other Policy) bool {
	return p.Is(other) && p.Pattern == other.Pattern && p.ApplyTo == other.ApplyTo && p.Priority == other.Priority && p.Definition.Equal(other.Definition)
}

// Is reports whether both have one name, so that writing one replaces the other.
func (p Policy) Is(other Policy) bool { return p.Name == other.Name && p.Operator == other.Operator }

// OnlyType returns the one queue type that apply-to takes in, if it names one.
func (p Policy) OnlyType() QueueType {
	return map[string]QueueType{ApplyToClassic: Classic, ApplyToQuorum: Quorum, ApplyToStreams: Stream}[p.ApplyTo]
}

// CheckPolicy checks a policy or an operator policy alone, though not its name. The version may be
// unknown, and so may ApplyTo and Pattern, which are then empty. Keys that it does not know pass,
// since plugins add their own.
//
// Harmful problems destroy a queue and Refused ones fail at the broker. With the milder kinds, the
// broker takes the policy.
func CheckPolicy(p Policy, v Version) Problems {
	s := p.Settings()
	ps := CheckSettingValues(s, Setting.Key, v)
	if !p.Operator {
		ps = append(ps, CheckSettingsTogether(s, Setting.Key, p.OnlyType())...)
	}
	for i, problem := range ps {
		// The broker lets a bad delivery limit pass as an argument, but not in a policy.
		if n, ok := s[DeliveryLimit].Int(); problem.Field == DeliveryLimit.Key() && (!ok || n < 0 && v.Before(4, 0)) {
			ps[i].Kind = Refused
		}
	}
	if len(p.Definition) == 0 {
		ps.add(Refused, FieldDefinition, "The "+p.Kind()+" sets nothing", "The broker refuses an empty definition. Give it at least one setting.")
	}
	if p.ApplyTo != "" {
		ps.oneOf(FieldApplyTo, String(p.ApplyTo), ApplyToAll, ApplyToExchanges, ApplyToQueues, ApplyToClassic, ApplyToQuorum, ApplyToStreams)
	}
	if err := CheckPattern(p.Pattern); err != nil {
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			err = errors.New(strings.TrimPrefix(strings.Split(bad.Error(), " in `")[0], "error parsing regexp: "))
		}
		ps.add(Ignored, FieldPattern, "The pattern cannot be read",
			"It is a regular expression, in which %q gives: %s. Write \".*\" for any text, and do without possessive quantifiers, recursion and \\Q, so that the queues it matches can be checked.", p.Pattern, err)
	}
	for _, key := range p.UnsupportedKeys(p.OnlyType(), v) {
		if p.Definition[key].Known() {
			ps.add(Ignored, key, "A "+string(p.OnlyType())+" queue does not take "+key,
				"One unsupported key makes the broker skip the whole policy, so with %s it would apply to nothing. Remove the key, or apply the policy to another queue type.", p.ApplyTo)
		}
	}
	for _, key := range p.Definition.Keys() {
		ps.policyKey(key, p, v)
	}
	return ps
}

var notForOperators = []string{
	DeadLetterExchange.Key(), DeadLetterRoutingKey.Key(), DeadLetterStrategy.Key(), ArgAlternateExchange,
	"consumer-timeout", "queue-mode", keyMaxAge, "federation-upstream", "federation-upstream-set",
}

func (ps *Problems) policyKey(key string, p Policy, v Version) {
	argument := "x-" + key
	_, isArgument := queueArguments[argument]
	switch meant, misspelt := MisspeltArgument(argument); {
	case p.Operator && slices.Contains(notForOperators, key):
		ps.add(Refused, key, "An operator policy does not take "+key, "Set it in an ordinary policy.")
	case argument == ArgMaxPriority || argument == ArgSingleActiveConsumer || argument == ArgQueueType:
		ps.add(Refused, key, "A policy cannot set "+key, "It is fixed when a queue is declared. Give the queue the argument %s.", argument)
	case strings.HasPrefix(key, "ha-") && v.AtLeast(4, 0):
		ps.add(Refused, key, "RabbitMQ "+v.String()+" has no mirrored queues", "Remove %s, and use quorum queues for replication.", key)
	case slices.Contains(argumentsSince43, argument) && v.Before(4, 3):
		ps.add(Refused, key, key+" needs RabbitMQ 4.3", "RabbitMQ %s refuses it. Remove it, or upgrade the broker.", v)
	case isArgument && key == keyMaxAge:
		if age, ok := ps.text(key, p.Definition[key]); ok && !maxAge.MatchString(age) {
			ps.add(Refused, key, "Invalid "+key, "Write a positive number and one of the units Y, M, D, h, m and s, such as \"7D\".")
		}
	case isArgument:
	case misspelt:
		// A plugin may own the key after all, so the broker has the last word.
		ps.add(Ignored, key, "Misspelt policy key", "The broker refuses keys that it does not know. Did you mean %q instead of %q?", strings.TrimPrefix(meant, "x-"), key)
	default:
		if _, own := queueArguments[key]; own {
			ps.add(Refused, key, "Policy keys have no x- prefix", "Write %q instead of %q.", strings.TrimPrefix(key, "x-"), key)
		}
	}
}

// OtherKeys returns the keys of the definition that are not a Setting.
func (p Policy) OtherKeys() []string {
	return slices.DeleteFunc(p.Definition.Keys(), func(key string) bool { return slices.Contains(AllSettings, Setting(key)) })
}
