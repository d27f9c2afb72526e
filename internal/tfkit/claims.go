package tfkit

import (
	"slices"
	"sync"
)

// Claims records who, among the resources planned so far in this walk, wants an object that serves only one.
type Claims struct {
	mu        sync.Mutex
	claimants map[Key][]string
}

// Add records the claimants of the object, and returns all that it has, in order.
func (c *Claims) Add(object Key, claimants ...string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.claimants == nil {
		c.claimants = map[Key][]string{}
	}
	all := slices.Concat(c.claimants[object], claimants)
	slices.Sort(all)
	c.claimants[object] = slices.Compact(all)
	return c.claimants[object]
}
