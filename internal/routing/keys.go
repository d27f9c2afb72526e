package routing

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// keySet is one routing key, or all that a topic pattern matches.
type keySet struct {
	text    string
	pattern bool
}

var anyKey = keySet{"#", true}

func exactKey(key string) keySet { return keySet{text: key} }

func topicKeys(pattern string) keySet {
	return keySet{pattern, slices.ContainsFunc(words(pattern), isWildcard)}
}

func isWildcard(word string) bool { return word == "*" || word == "#" }

// sampler finds one example of each kind of key that a pattern allows, where two keys are of a
// kind if no binding tells them apart. Routing the examples then answers for the whole pattern.
//
// It reads the pattern and the tries in step. At a wildcard it tries a word that no binding names,
// and then each word that one does.
type sampler struct {
	pattern []string
	limit   int
	seen    map[string]bool
	pending []prefix
	partial bool
}

type prefix struct {
	words []string
	at    int // The position in the pattern.
	nodes cursor
}

// genericAllowance is how many prefixes are tried beyond the limit, with unnamed words only.
// Such keys match the fewest bindings, and so are the likeliest to be lost.
const genericAllowance = 1000

// samples returns the examples, and whether the limit on their number let it find them all.
func samples(k keySet, roots []*trie, limit int) (keys []string, complete bool) {
	if !k.pattern {
		return []string{k.text}, true
	}
	s := sampler{pattern: words(k.text), limit: limit, seen: map[string]bool{}}
	s.add(prefix{nodes: startAt(roots...)})
	for i := 0; i < len(s.pending); i++ {
		p := s.pending[i]
		if p.at < len(s.pattern) {
			s.extend(p)
		} else if !p.unwritable() {
			keys = append(keys, strings.Join(p.words, "."))
		}
	}
	return keys, !s.partial
}

// unwritable reports whether the words are one empty word, which no key splits into.
func (p prefix) unwritable() bool { return len(p.words) == 1 && p.words[0] == "" }

func (p prefix) then(word string, at int) prefix {
	return prefix{append(slices.Clip(p.words), word), at, p.nodes.step(word)}
}

func (s *sampler) extend(p prefix) {
	word, next := s.pattern[p.at], p.at+1
	if !isWildcard(word) {
		s.add(p.then(word, next))
		return
	}
	if word == "#" {
		s.add(prefix{p.words, next, p.nodes})
		next = p.at
	}
	s.add(p.then(p.nodes.unnamedWord(), next))
	tried := 0
	for _, t := range p.nodes {
		for _, named := range t.words {
			if tried++; tried > s.limit || len(s.pending) >= s.limit {
				s.partial = true
				return
			}
			s.add(p.then(named, next))
		}
	}
}

func (s *sampler) add(p prefix) {
	// A prefix that is, or may become, unwritable cannot stand in for others.
	id := binary.AppendVarint(strconv.AppendBool(strconv.AppendBool(nil, len(p.words) == 0), p.unwritable()), int64(p.at))
	for _, t := range p.nodes {
		id = binary.AppendVarint(id, int64(t.id))
	}
	switch {
	case s.seen[string(id)]:
	case len(s.pending) >= s.limit+genericAllowance:
		s.partial = true
	default:
		s.seen[string(id)] = true
		s.pending = append(s.pending, p)
	}
}

func (c cursor) unnamedWord() string {
	word := "other"
	for n := 2; slices.ContainsFunc(c, func(t *trie) bool { return t.children[word] != nil }); n++ {
		word = "other" + strconv.Itoa(n)
	}
	return word
}
