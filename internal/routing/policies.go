package routing

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// policyIndex spares each name the patterns that cannot match it, by the literal text with which
// an anchored pattern starts. Without it, a vhost with a policy for each service costs queues × policies.
type policyIndex struct {
	all      []topology.Policy
	position map[policyName]int
	byPrefix map[string][]int
	longest  int
}

type policyName struct {
	name     string
	operator bool
}

// put adds the policy, or replaces the one of its name.
func (ix *policyIndex) put(p topology.Policy) {
	if ix.position == nil {
		ix.position, ix.byPrefix = map[policyName]int{}, map[string][]int{}
	}
	i, ok := ix.position[policyName{p.Name, p.Operator}]
	if !ok {
		i = len(ix.all)
		ix.all, ix.position[policyName{p.Name, p.Operator}] = append(ix.all, p), i
	}
	ix.all[i] = p
	for _, prefix := range patternPrefixes(p.Pattern) {
		ix.byPrefix[prefix], ix.longest = append(ix.byPrefix[prefix], i), max(ix.longest, len(prefix))
	}
}

// candidates returns every policy whose pattern matches the name, and perhaps others.
func (ix *policyIndex) candidates(name string) []topology.Policy {
	var found []int
	for n := range min(len(name), ix.longest) + 1 {
		found = append(found, ix.byPrefix[name[:n]]...)
	}
	slices.Sort(found)
	var policies []topology.Policy
	for _, i := range slices.Compact(found) {
		policies = append(policies, ix.all[i])
	}
	return policies
}

// patternPrefixes returns texts of which each matching name starts with one.
func patternPrefixes(pattern string) []string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || re.Op != syntax.OpConcat || re.Sub[0].Op != syntax.OpBeginText {
		return []string{""}
	}
	found, _ := prefixes(re)
	return found
}

const maxPrefixes = 10_000

// prefixes also reports whether the texts are whole matches, so that what follows may extend them.
func prefixes(re *syntax.Regexp) (found []string, whole bool) {
	switch re.Op {
	case syntax.OpBeginText, syntax.OpEmptyMatch:
		return []string{""}, true
	case syntax.OpLiteral:
		// The broker matches bytes, so only ASCII means the same to both parsers.
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && utf8.RuneCountInString(text) == len(text) {
			return []string{text}, true
		}
	case syntax.OpCapture:
		return prefixes(re.Sub[0])
	case syntax.OpAlternate:
		whole = true
		for _, sub := range re.Sub {
			more, ok := prefixes(sub)
			found, whole = append(found, more...), whole && ok
		}
		return found, whole
	case syntax.OpConcat:
		return concatPrefixes(re.Sub)
	}
	return []string{""}, false
}

func concatPrefixes(parts []*syntax.Regexp) ([]string, bool) {
	found := []string{""}
	for _, part := range parts {
		tails, whole := prefixes(part)
		if len(found)*len(tails) > maxPrefixes {
			return found, false
		}
		var longer []string
		for _, head := range found {
			for _, tail := range tails {
				longer = append(longer, head+tail)
			}
		}
		if found = longer; !whole {
			return found, false
		}
	}
	return found, true
}
