package topology

import "strings"

// Setting is one of the TTL, limit and dead-letter settings, by its policy key.
type Setting string

// The settings.
const (
	MessageTTL           Setting = "message-ttl"
	Expires              Setting = "expires"
	MaxLength            Setting = "max-length"
	MaxLengthBytes       Setting = "max-length-bytes"
	Overflow             Setting = "overflow"
	DeliveryLimit        Setting = "delivery-limit"
	DeadLetterExchange   Setting = "dead-letter-exchange"
	DeadLetterRoutingKey Setting = "dead-letter-routing-key"
	DeadLetterStrategy   Setting = "dead-letter-strategy"
)

// AllSettings lists every Setting.
var AllSettings = []Setting{
	MessageTTL, Expires, MaxLength, MaxLengthBytes, Overflow, DeliveryLimit,
	DeadLetterExchange, DeadLetterRoutingKey, DeadLetterStrategy,
}

// Values of Overflow and DeadLetterStrategy.
const (
	DropHead         = "drop-head"
	RejectPublish    = "reject-publish"
	RejectPublishDLX = "reject-publish-dlx"
	AtMostOnce       = "at-most-once"
	AtLeastOnce      = "at-least-once"
)

// Reasons for which the broker dead-letters a message, as x-death spells them.
const (
	ReasonExpired       = "expired"
	ReasonRejected      = "rejected"
	ReasonMaxLen        = "maxlen"
	ReasonDeliveryLimit = "delivery_limit"
)

// AllReasons lists every reason.
var AllReasons = []string{ReasonExpired, ReasonRejected, ReasonMaxLen, ReasonDeliveryLimit}

// Key returns the setting's policy key.
func (s Setting) Key() string { return string(s) }

// Argument returns the setting's queue argument.
func (s Setting) Argument() string { return "x-" + string(s) }

// IsDuration reports whether the setting is a number of milliseconds.
func (s Setting) IsDuration() bool { return s == MessageTTL || s == Expires }

// IsLimit reports whether the setting is a number, of which the lowest given wins.
func (s Setting) IsLimit() bool {
	return s.IsDuration() || s == MaxLength || s == MaxLengthBytes || s == DeliveryLimit
}

// Attribute returns the name by which users know the setting.
func (s Setting) Attribute() string {
	switch s {
	case DeadLetterExchange:
		return "dead_letter.exchange"
	case DeadLetterRoutingKey:
		return "dead_letter.routing_key"
	default:
		return strings.ReplaceAll(string(s), "-", "_")
	}
}

// Format writes a value of the setting for people.
func (s Setting) Format(v Value) string {
	if ms, ok := v.Int(); ok && s.IsDuration() {
		return FormatDuration(ms)
	}
	if !v.IsSet() {
		return "unset"
	}
	return string(v)
}

// Settings holds the settings that are set.
type Settings map[Setting]Value

// Arguments returns the settings as queue arguments.
func (s Settings) Arguments() Table { return s.table(Setting.Argument) }

// Definition returns the settings as a policy definition.
func (s Settings) Definition() Table { return s.table(Setting.Key) }

func (s Settings) table(key func(Setting) string) Table {
	t := make(Table, len(s))
	for setting, v := range s {
		if v.IsSet() {
			t[key(setting)] = v
		}
	}
	return t
}

func settingsOf(t Table, key func(Setting) string) Settings {
	s := Settings{}
	if len(t) == 0 {
		return s
	}
	for _, setting := range AllSettings {
		if v := t[key(setting)]; v.IsSet() {
			s[setting] = v
		}
	}
	return s
}
