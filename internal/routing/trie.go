package routing

import (
	"slices"
	"strings"
)

// words splits a routing key as the broker does: the empty key has no words, and "." has two empty ones.
func words(key string) []string {
	if key == "" {
		return nil
	}
	return strings.Split(key, ".")
}

// trie holds the binding keys of a direct or topic exchange, word by word.
type trie struct {
	id         int
	children   map[string]*trie
	words      []string // The keys of children, oldest first.
	star, hash *trie
	repeats    bool // The node stands for "#", and so takes any number of further words.
	links      []*link
}

// node returns the node for the key, and makes it if need be. ids counts the nodes made.
func (t *trie) node(k keySet, ids *int) *trie {
	made := func(repeats bool) *trie {
		*ids++
		return &trie{id: *ids, repeats: repeats}
	}
	for _, word := range words(k.text) {
		switch {
		case k.pattern && word == "*":
			if t.star == nil {
				t.star = made(false)
			}
			t = t.star
		case k.pattern && word == "#":
			if t.hash == nil {
				t.hash = made(true)
			}
			t = t.hash
		default:
			if t.children == nil {
				t.children = map[string]*trie{}
			}
			if t.children[word] == nil {
				t.children[word] = made(false)
				t.words = append(t.words, word)
			}
			t = t.children[word]
		}
	}
	return t
}

// cursor is every trie node that the words read so far can lead to, in order of id.
type cursor []*trie

func startAt(roots ...*trie) cursor {
	var c cursor
	for _, root := range roots {
		c = c.with(root)
	}
	return c.sorted()
}

// with adds the node, and the "#" nodes behind it, which need no word.
func (c cursor) with(t *trie) cursor {
	for ; t != nil; t = t.hash {
		c = append(c, t)
	}
	return c
}

func (c cursor) sorted() cursor {
	slices.SortFunc(c, func(a, b *trie) int { return a.id - b.id })
	return slices.Compact(c)
}

func (c cursor) step(word string) cursor {
	var next cursor
	for _, t := range c {
		next = next.with(t.children[word]).with(t.star)
		if t.repeats {
			next = next.with(t)
		}
	}
	return next.sorted()
}

// match returns the bindings that the routing key matches.
func (t *trie) match(key string) []*link {
	c := startAt(t)
	for _, word := range words(key) {
		c = c.step(word)
	}
	var links []*link
	for _, end := range c {
		links = append(links, end.links...)
	}
	return links
}
