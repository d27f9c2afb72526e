package topology

import (
	"fmt"
	"slices"
	"strings"
)

// QueueType is a queue's type. It is empty where the type is not known yet.
type QueueType string

// The queue types.
const (
	Classic QueueType = "classic"
	Quorum  QueueType = "quorum"
	Stream  QueueType = "stream"
)

// Queue arguments that are not a Setting.
const (
	ArgQueueType            = "x-queue-type"
	ArgMaxPriority          = "x-max-priority"
	ArgSingleActiveConsumer = "x-single-active-consumer"
	ArgConsumerTimeout      = "x-consumer-timeout"
)

// Queue is a queue's declaration.
type Queue struct {
	Vhost, Name string
	Type        QueueType
	Durable     bool
	AutoDelete  bool
	Exclusive   bool
	// Arguments never holds x-queue-type: Type does.
	Arguments Table
	// Policy is the policy that the broker says it applies, where it says so. It settles ties.
	Policy string
}

// Settings returns the settings that the queue's own arguments give.
func (q Queue) Settings() Settings {
	return settingsOf(q.Arguments, Setting.Argument)
}

// DeclareArguments returns the arguments of a declaration that the broker finds equivalent.
func (q Queue) DeclareArguments() Table {
	if q.Type == "" {
		return q.Arguments.With(nil)
	}
	return q.Arguments.With(Table{ArgQueueType: String(string(q.Type))})
}

// Differences names what would make the broker need a new declaration to turn q into other:
// argument keys, "durable" and "auto-delete".
func (q Queue) Differences(other Queue) []string {
	var diffs []string
	a, b := q.DeclareArguments(), other.DeclareArguments()
	for _, key := range a.With(b).Keys() {
		if a[key] != b[key] {
			diffs = append(diffs, key)
		}
	}
	if q.Durable != other.Durable {
		diffs = append(diffs, FieldDurable)
	}
	if q.AutoDelete != other.AutoDelete {
		diffs = append(diffs, FieldAutoDelete)
	}
	return diffs
}

// ExchangeType is an exchange's type; plugins add more than those named here.
type ExchangeType string

// The built-in exchange types.
const (
	Direct  ExchangeType = "direct"
	Fanout  ExchangeType = "fanout"
	Topic   ExchangeType = "topic"
	Headers ExchangeType = "headers"
)

// ArgAlternateExchange is both the exchange argument and the policy key.
const ArgAlternateExchange = "alternate-exchange"

// Exchange is an exchange's declaration. The default exchange is named "".
type Exchange struct {
	Vhost, Name string
	Type        ExchangeType
	Durable     bool
	AutoDelete  bool
	Internal    bool
	Arguments   Table
}

// Binding leads from an exchange to a queue or to another exchange.
// The implicit bindings of the default exchange are never represented.
type Binding struct {
	Vhost       string
	Source      string
	Destination string
	ToExchange  bool
	RoutingKey  string
	Arguments   Table
	// PropertiesKey is the broker's handle on a binding that was read from it.
	PropertiesKey string
}

// Same reports whether both are one binding to the broker.
func (b Binding) Same(other Binding) bool {
	return b.Source == other.Source && b.Destination == other.Destination && b.ToExchange == other.ToExchange &&
		b.RoutingKey == other.RoutingKey && b.Arguments.Equal(other.Arguments)
}

// To returns the same binding, leading to another destination.
func (b Binding) To(destination string) Binding {
	b.Destination, b.PropertiesKey = destination, ""
	return b
}

// In reports whether the list holds the binding.
func (b Binding) In(list []Binding) bool { return slices.ContainsFunc(list, b.Same) }

func (b Binding) String() string {
	text := fmt.Sprintf("exchange %q with key %q", b.Source, b.RoutingKey)
	if len(b.Arguments) > 0 {
		text += " and arguments " + string(b.Arguments.Value())
	}
	return text
}

// Without returns the bindings of list that are not in other.
func Without(list, other []Binding) []Binding {
	return slices.DeleteFunc(slices.Clone(list), func(b Binding) bool { return b.In(other) })
}

// Among returns the bindings of list that are also in other.
func Among(list, other []Binding) []Binding {
	return slices.DeleteFunc(slices.Clone(list), func(b Binding) bool { return !b.In(other) })
}

// Snapshot is a vhost, or the part of one that matters to a question.
type Snapshot struct {
	Vhost     string
	Version   Version
	Queues    []Queue
	Exchanges []Exchange
	Bindings  []Binding
	Policies  []Policy // Operator policies too.
}

// Version is a broker's release series. The zero Version is "not known yet".
type Version struct{ Major, Minor int }

// ParseVersion reads the series from a version such as "4.2.5" or "4.3.0-rc.1".
func ParseVersion(text string) (Version, error) {
	var v Version
	if _, err := fmt.Sscanf(strings.TrimPrefix(text, "v"), "%d.%d", &v.Major, &v.Minor); err != nil {
		return v, fmt.Errorf("%q is not a RabbitMQ version", text)
	}
	return v, nil
}

// AtLeast reports whether the version is known and is the given series or a later one.
func (v Version) AtLeast(major, minor int) bool {
	return v.Major > major || v.Major == major && v.Minor >= minor
}

// Before reports whether the version is known and is older than the given series.
func (v Version) Before(major, minor int) bool { return v != Version{} && !v.AtLeast(major, minor) }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }
