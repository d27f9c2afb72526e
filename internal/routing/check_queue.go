package routing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// checkLimits reports the limits at which the queue loses messages.
func (a *analysis) checkLimits(r *report, s *source) {
	const addRoute = "If those messages matter, give the queue a dead-letter route."
	routed := s.settings.DeadLetters()
	if from := a.feeder[s.queue]; from != nil {
		checkDeadLetterQueue(r, s, from)
	} else if !routed {
		if s.limits(topology.MessageTTL) {
			r.add(TTLWithoutRoute, addRoute, "discards messages after %s: it has no dead-letter exchange.", s.describe(topology.MessageTTL))
		}
		if slices.Contains(s.configuredReasons(), topology.ReasonMaxLen) {
			r.add(LengthLimitWithoutRoute, addRoute+" Or set overflow to reject-publish.",
				"discards messages beyond %s: it has no dead-letter exchange.", s.describeLength())
		}
	}
	if !routed && s.limits(topology.DeliveryLimit) {
		remedy := addRoute
		if a.version.AtLeast(4, 0) {
			remedy += " Or set the delivery limit to -1."
		}
		r.add(DeliveryLimitWithoutRoute, remedy,
			"discards a message that is requeued, or peeked at, beyond its delivery limit of %s: it has no dead-letter exchange.", s.describe(topology.DeliveryLimit))
	}
}

func checkDeadLetterQueue(r *report, s, from *source) {
	routed, takes := s.settings.DeadLetters(), fmt.Sprintf("takes dead letters from queue %q", from.Name)
	switch {
	case s.limits(topology.Expires):
		r.add(DeadLetterQueueExpires, "Remove expires from the queue.",
			"%s, and is deleted with them after %s without use. Dead letters do not count as use.", takes, s.describe(topology.Expires))
	case s.AutoDelete || s.Exclusive:
		r.add(DeadLetterQueueExpires, "Use a queue that is neither auto-delete nor exclusive.", "%s, and is deleted with them when its consumer goes.", takes)
	case !routed && s.limits(topology.MessageTTL):
		r.add(DeadLetterQueueExpires, "Make sure that they are dealt with in time, or remove the TTL.",
			"%s, and discards them after %s.", takes, s.describe(topology.MessageTTL))
	}
	const watch = "Watch the queue's length, or remove the limit."
	switch refuses := s.settings.Overflow() == topology.RejectPublish; {
	case !s.hasLengthLimit():
	case refuses && (!routed || !from.settings.AtLeastOnce()):
		r.add(DeadLetterQueueFills, watch, "%s, and refuses them beyond %s. %s", takes, s.describeLength(), from.loss())
	case !routed:
		r.add(DeadLetterQueueFills, watch, "%s, and discards them beyond %s.", takes, s.describeLength())
	}
}

// describe writes a setting's value, and its origin unless that is an argument.
func (s *source) describe(setting topology.Setting) string {
	return setting.Format(s.settings.Value(setting)) + s.origin(setting)
}

func (s *source) origin(setting topology.Setting) string {
	switch in := s.settings.Sources[setting]; in.Origin {
	case topology.FromPolicy, topology.FromOperatorPolicy:
		return fmt.Sprintf(" (from %s %q)", in.Origin, in.Policy)
	case topology.FromDefault:
		return " (the broker's default)"
	default:
		return ""
	}
}

func (s *source) describeLength() string {
	if s.limits(topology.MaxLength) {
		return "a length of " + s.describe(topology.MaxLength)
	}
	return string(s.settings.Value(topology.MaxLengthBytes)) + " bytes" + s.origin(topology.MaxLengthBytes)
}

var combinationCodes = map[topology.Setting]Code{
	topology.Overflow:           OverflowIneffective,
	topology.DeadLetterStrategy: AtLeastOnceIneffective,
	topology.Expires:            QueueExpiresFirst,
}

// checkSettings reports the settings that do not do what they say.
func (a *analysis) checkSettings(r *report, s *source) {
	inForce := make(topology.Settings, len(s.settings.Sources))
	for setting, in := range s.settings.Sources {
		inForce[setting] = in.Value
	}
	for _, p := range topology.CheckSettingsTogether(inForce, topology.Setting.Key, s.Type) {
		setting := topology.Setting(p.Field)
		if code, ok := combinationCodes[setting]; ok {
			// A rule's last sentence is the way out.
			end := strings.LastIndex(p.Detail, ". ") + 1
			r.add(code, strings.TrimSpace(p.Detail[end:]), "has %s %s. %s. %s", setting, s.describe(setting), p.Summary, p.Detail[:end])
		}
	}
	if own := s.Arguments[topology.Overflow.Argument()]; own.IsSet() && own != inForce[topology.Overflow] {
		r.add(OverflowIneffective, "Remove overflow from the policy, or make the two agree.",
			"was declared with overflow %s, but has %s: on a quorum queue a policy beats the argument.", own, s.describe(topology.Overflow))
	}
	for _, p := range s.policies {
		a.checkPolicy(r, s, p)
	}
	for _, key := range s.Arguments.Keys() {
		if meant := a.misspelt(key); meant != "" {
			r.add(ArgumentMisspelt, fmt.Sprintf("Declare the queue again with %q, or set that by a policy.", meant),
				"has the argument %q, which the broker ignores.", key)
		}
	}
}

// checkPolicy reports a policy that is meant for the queue, and whose settings it goes without.
// A policy of higher priority that gives other values for the same settings is taken as meant.
func (a *analysis) checkPolicy(r *report, s *source, p topology.Policy) {
	winner := s.settings.Policy
	if p.Operator {
		winner = s.settings.OperatorPolicy
	}
	if p.Name == winner.Name {
		return
	}
	tied := winner.Name != "" && winner.Priority == p.Priority
	var lost []string
	for _, setting := range topology.AllSettings {
		value, in := p.Definition[setting.Key()], s.settings.Sources[setting]
		unset := !in.Value.IsSet() || in.Origin == topology.FromDefault
		if value.IsSet() && value != in.Value && (unset || tied && in.Policy == winner.Name) {
			lost = append(lost, setting.Key())
		}
	}
	if len(lost) == 0 || !p.Targets(s.Queue) {
		return
	}
	missed := fmt.Sprintf("does not get %s from %s %q", strings.Join(lost, ", "), p.Kind(), p.Name)
	const merge = "Only one policy applies to a queue. Put the settings in the one that wins, or change a pattern or a priority."
	switch unsupported := p.UnsupportedKeys(s.Type, a.version); {
	case len(unsupported) > 0:
		r.add(PolicyShadowed, "Give each queue type a policy of its own, with apply-to.",
			"%s: a %s queue does not support %s, so the broker skips the whole policy.", missed, s.Type, strings.Join(unsupported, ", "))
	case tied:
		r.add(PolicyShadowed, merge, "%s: %q has the same priority, and the broker's choice between them is arbitrary.", missed, winner.Name)
	default:
		r.add(PolicyShadowed, merge, "%s: %q has a higher priority.", missed, winner.Name)
	}
}
