package topology

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Policy is a policy or an operator policy.
type Policy struct {
	Vhost, Name string
	Operator    bool
	Pattern     string
	// ApplyTo is all, exchanges, queues, classic_queues, quorum_queues or streams.
	ApplyTo    string
	Priority   int64
	Definition Table
}

// Settings returns the settings in the policy's definition.
func (p Policy) Settings() Settings { return settingsOf(p.Definition, Setting.Key) }

// Kind returns "policy" or "operator policy".
func (p Policy) Kind() string {
	if p.Operator {
		return string(FromOperatorPolicy)
	}
	return string(FromPolicy)
}

// Covers reports whether apply-to takes in queues of the type.
func (p Policy) Covers(t QueueType) bool {
	switch p.ApplyTo {
	case ApplyToAll, ApplyToQueues:
		return true
	case ApplyToStreams:
		return t == Stream
	default:
		return p.ApplyTo == string(t)+"_queues"
	}
}

// MatchesName reports whether the pattern matches. It is false for a pattern that CheckPattern refuses.
func (p Policy) MatchesName(name string) bool {
	re := compilePattern(p.Pattern)
	if re.err != nil {
		return false
	}
	if re.names != nil {
		_, found := slices.BinarySearch(re.names, name)
		return found
	}
	ok, err := re.MatchString(bytewise(name))
	return ok && err == nil
}

// Targets reports whether the policy is meant for the queue, by pattern and apply-to.
func (p Policy) Targets(q Queue) bool { return p.Covers(q.Type) && p.MatchesName(q.Name) }

// UnsupportedKeys returns the keys that make the broker skip the whole policy for queues of the type.
func (p Policy) UnsupportedKeys(t QueueType, v Version) []string {
	var keys []string
	for key := range p.Definition {
		if slices.Contains(unsupportedKeys[t], key) || v.Before(4, 0) && slices.Contains(unsupportedBefore4[t], key) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

var mirroringKeys = []string{
	"ha-mode", "ha-params", "ha-sync-mode", "ha-promote-on-shutdown", "ha-promote-on-failure", "queue-master-locator",
}

var unsupportedKeys = map[QueueType][]string{
	Classic: {
		"delivery-limit", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes", "target-group-size",
		"max-age", "stream-max-segment-size-bytes", "initial-cluster-size",
	},
	Quorum: append([]string{
		"max-priority", "queue-mode", "max-age", "stream-max-segment-size-bytes", "initial-cluster-size",
	}, mirroringKeys...),
	Stream: append([]string{
		"message-ttl", "expires", "max-length", "overflow", "delivery-limit", "dead-letter-exchange",
		"dead-letter-routing-key", "dead-letter-strategy", "max-in-memory-length", "max-in-memory-bytes",
		"max-priority", "queue-mode", "target-group-size",
	}, mirroringKeys...),
}

var unsupportedBefore4 = map[QueueType][]string{Classic: {"queue-leader-locator"}}

// Contenders returns the policies (or operator policies) that could apply to the queue, with the
// one that does first. Among equal priorities the broker's choice is arbitrary, so q.Policy decides.
func Contenders(q Queue, policies []Policy, operator bool, v Version) []Policy {
	var found []Policy
	for _, p := range policies {
		if p.Operator != operator {
			continue
		}
		// The broker's word stands in for a pattern that only PCRE can read.
		named := !operator && p.Name == q.Policy && CheckPattern(p.Pattern) != nil
		if named || p.Targets(q) && len(p.UnsupportedKeys(q.Type, v)) == 0 {
			found = append(found, p)
		}
	}
	return byPriority(found, q.Policy)
}

// ExchangePolicy returns the policy that applies to the exchange, if any does.
func ExchangePolicy(name string, policies []Policy) (Policy, bool) {
	var found []Policy
	for _, p := range policies {
		if !p.Operator && (p.ApplyTo == ApplyToAll || p.ApplyTo == ApplyToExchanges) && p.MatchesName(name) {
			found = append(found, p)
		}
	}
	if len(found) == 0 {
		return Policy{}, false
	}
	return byPriority(found, "")[0], true
}

func byPriority(policies []Policy, favourite string) []Policy {
	slices.SortStableFunc(policies, func(a, b Policy) int {
		switch {
		case a.Priority > b.Priority, a.Priority == b.Priority && a.Name == favourite:
			return -1
		case a.Priority < b.Priority, b.Name == favourite:
			return 1
		}
		return 0
	})
	return policies
}

// CheckPattern reports why a policy pattern cannot be evaluated here.
func CheckPattern(pattern string) error { return compilePattern(pattern).err }

type compiledPattern struct {
	*regexp2.Regexp
	err error
	// names stands in for a pattern that lists exact names, in order.
	names []string
}

var patterns sync.Map

// compilePattern uses a backtracking engine because policy patterns are PCRE, and look-ahead is common in them.
func compilePattern(pattern string) compiledPattern {
	if re, ok := patterns.Load(pattern); ok {
		return re.(compiledPattern)
	}
	var compiled compiledPattern
	if names, exact := NamesOf(pattern); exact {
		compiled.names = names
	} else if compiled.Regexp, compiled.err = regexp2.Compile(bytewise(pattern), regexp2.RE2); compiled.err == nil {
		compiled.MatchTimeout = 2 * time.Second
	}
	patterns.Store(pattern, compiled)
	return compiled
}

// bytewise turns each byte into a character, because the broker matches bytes.
func bytewise(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= 0x80 }) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return string(runes)
}
