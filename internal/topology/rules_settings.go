package topology

import (
	"slices"
	"strings"
)

// CheckSettingValues checks each setting alone. key spells a setting as Problem.Field should:
// Setting.Argument or Setting.Key.
func CheckSettingValues(s Settings, key func(Setting) string, v Version) Problems {
	var ps Problems
	ps.duration(key(MessageTTL), s[MessageTTL], 0)
	ps.duration(key(Expires), s[Expires], 1)
	ps.atLeast(Refused, key(MaxLength), s[MaxLength], 0)
	ps.atLeast(Refused, key(MaxLengthBytes), s[MaxLengthBytes], 0)
	ps.oneOf(key(Overflow), s[Overflow], DropHead, RejectPublish, RejectPublishDLX)
	ps.oneOf(key(DeadLetterStrategy), s[DeadLetterStrategy], AtMostOnce, AtLeastOnce)

	if ms, ok := s[Expires].Int(); ok && ms > 0 && ms < 1000 {
		ps.add(Risky, key(Expires), "The queue expires almost at once",
			"A bare number is milliseconds, so the broker deletes the queue, with its messages, after %d ms without use. For seconds, write \"%ds\".", ms, ms)
	}
	if n, ok := ps.integer(Ignored, key(DeliveryLimit), s[DeliveryLimit]); ok {
		switch {
		case n < 0 && v.Before(4, 0):
			ps.add(Ignored, key(DeliveryLimit), "A negative delivery limit needs RabbitMQ 4.0",
				"RabbitMQ %s takes %d as a limit already reached, and drops or dead-letters a message on its first requeue. Leave it unset: this version has no limit by default.", v, n)
		case n < -1:
			ps.add(Ignored, key(DeliveryLimit), "Invalid delivery limit", "%d is no limit that the broker knows. Use 0 or more, or -1 for none.", n)
		}
	}
	if name, ok := ps.text(key(DeadLetterExchange), s[DeadLetterExchange]); ok && name != "" {
		ps.adopt(key(DeadLetterExchange), CheckReference("exchange", name))
	}
	if routingKey, ok := ps.text(key(DeadLetterRoutingKey), s[DeadLetterRoutingKey]); ok {
		ps.adopt(key(DeadLetterRoutingKey), CheckRoutingKey(routingKey))
	}
	return ps
}

// CheckSettingsTogether checks how the settings combine on a queue of the type, which may be unknown.
func CheckSettingsTogether(s Settings, key func(Setting) string, t QueueType) Problems {
	var ps Problems
	deadLetters := s[DeadLetterExchange].IsSet()
	if s[Overflow].Is(RejectPublishDLX) {
		if t == Quorum {
			ps.add(Ignored, key(Overflow), "Quorum queues do not support reject-publish-dlx",
				"The broker accepts it and drops the oldest messages instead. Use reject-publish or drop-head, or a classic queue.")
		} else if !deadLetters {
			ps.add(Ignored, key(Overflow), "reject-publish-dlx needs a dead-letter exchange",
				"Without one, refused messages are dead-lettered nowhere. Set dead_letter, or use reject-publish.")
		}
	}
	if s[DeadLetterStrategy].Is(AtLeastOnce) {
		if !deadLetters {
			ps.add(Ignored, key(DeadLetterStrategy), "at-least-once needs a dead-letter exchange", "Without one the strategy does nothing. Set dead_letter, or remove the strategy.")
		}
		if s[Overflow] != Unknown && !s[Overflow].Is(RejectPublish) {
			ps.add(Ignored, key(DeadLetterStrategy), "at-least-once needs overflow reject-publish",
				"With any other overflow mode the broker silently falls back to at-most-once. Set overflow = \"reject-publish\".")
		}
	}
	ttl, hasTTL := s[MessageTTL].Int()
	if expires, ok := s[Expires].Int(); ok && hasTTL && deadLetters && expires <= ttl {
		ps.add(Risky, key(Expires), "The queue can expire before its messages do",
			"After %s without a consumer the broker deletes the queue and dead-letters nothing, while messages wait %s. Publishing does not keep it alive. Make expires longer than message_ttl, or remove it.",
			FormatDuration(expires), FormatDuration(ttl))
	}
	return ps
}

// adopt adds the problems under another field.
func (ps *Problems) adopt(field string, others Problems) {
	for _, p := range others {
		p.Field = field
		*ps = append(*ps, p)
	}
}

func (ps *Problems) integer(kind Kind, field string, v Value) (int64, bool) {
	n, ok := v.Int()
	// The broker takes integers beyond 64 bits too; nothing more needs checking on those.
	if !ok && v.Known() && strings.Trim(string(v), "0123456789") != "" {
		ps.add(kind, field, "Invalid "+field, "The broker wants a whole number here, not %s. Write it without quotes or a fraction.", v)
	}
	return n, ok
}

func (ps *Problems) atLeast(kind Kind, field string, v Value, least int64) (int64, bool) {
	n, ok := ps.integer(kind, field, v)
	if ok && n < least {
		ps.add(kind, field, "Invalid "+field, "%d is too low. Use %d or more, or leave it unset for no limit.", n, least)
		return n, false
	}
	return n, ok
}

func (ps *Problems) duration(field string, v Value, least int64) {
	ms, ok := ps.atLeast(Refused, field, v, least)
	beyondInt64 := !ok && len(v) > 18 && strings.Trim(string(v), "0123456789") == ""
	if ok && ms > MaxTTL || beyondInt64 {
		ps.add(Harmful, field, "Invalid "+field,
			"%s is beyond ten years. The broker refuses that as an argument, and from a policy it crashes the queue. Use at most \"3650d\", or leave it unset for no limit.", MessageTTL.Format(v))
	}
}

func (ps *Problems) text(field string, v Value) (string, bool) {
	text, ok := v.Text()
	if !ok && v.Known() {
		ps.add(Refused, field, "Invalid "+field, "The broker wants a string here, not %s. Put it in quotes.", v)
	}
	return text, ok
}

func (ps *Problems) oneOf(field string, v Value, choices ...string) {
	text, ok := ps.text(field, v)
	if !ok || slices.Contains(choices, text) {
		return
	}
	fix := "Use one of: " + strings.Join(choices, ", ") + "."
	if near, ok := nearest(text, choices); ok {
		fix = "Did you mean \"" + near + "\"? " + fix
	}
	ps.add(Refused, field, "Invalid "+field, "%s is not a value that the broker knows. %s", v, fix)
}
