package topology

import (
	"regexp"
	"slices"
	"strings"
)

const namesOpen, namesClose = "^(?:", ")$"

// PatternFor returns the pattern that matches exactly these names, of which there is at least one.
func PatternFor(names []string) string {
	quoted := slices.Compact(slices.Sorted(slices.Values(names)))
	for i, name := range quoted {
		quoted[i] = regexp.QuoteMeta(name)
	}
	return namesOpen + strings.Join(quoted, "|") + namesClose
}

// NamesOf is the inverse of PatternFor. It fails for a pattern that PatternFor would not write.
func NamesOf(pattern string) ([]string, bool) {
	body, opened := strings.CutPrefix(pattern, namesOpen)
	body, closed := strings.CutSuffix(body, namesClose)
	if !opened || !closed {
		return nil, false
	}
	var names []string
	var name []byte
	for i := 0; i < len(body); i++ {
		switch {
		case body[i] == '|':
			names, name = append(names, string(name)), name[:0]
			continue
		case body[i] == '\\' && i+1 < len(body):
			i++
		}
		name = append(name, body[i])
	}
	names = append(names, string(name))
	if PatternFor(names) != pattern || slices.Contains(names, "") {
		return nil, false
	}
	return names, true
}

// The broker compiles a pattern into less than 64 KiB: two bytes for each byte of a name, and three
// for each alternative.
const maxCompiledPattern = 65_000

// CheckPolicyQueues checks the names of the queues that a policy is to match.
func CheckPolicyQueues(names []string) Problems {
	var ps Problems
	size := 0
	for _, name := range names {
		ps.adopt(FieldPattern, CheckReference("queue", name))
		size += 2*len(name) + 3
	}
	if size > maxCompiledPattern {
		ps.add(Refused, FieldPattern, "Too many queue names for one policy",
			"The broker limits the size of a pattern, and about %d of these %d names fit. Split them over several policies, or match them with a pattern.",
			len(names)*maxCompiledPattern/size, len(names))
	}
	return ps
}
