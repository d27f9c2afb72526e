package broker

import (
	"context"
	"sync"
	"time"
)

// call is one fetch that several callers wait for. It outlives any one of them.
type call[V any] struct {
	done  chan struct{}
	value V
	err   error
}

func (c *call[V]) run(ctx context.Context, fetch func(context.Context) (V, error)) {
	c.value, c.err = fetch(context.WithoutCancel(ctx))
	close(c.done)
}

func (c *call[V]) wait(ctx context.Context) (V, error) {
	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
		var zero V
		return zero, ctx.Err()
	}
}

// memo fetches each key once. It keeps failures too, so that a broker that is down costs one
// round of retries and not one for each resource.
type memo[K comparable, V any] struct{ calls sync.Map }

func (m *memo[K, V]) get(ctx context.Context, key K, fetch func(context.Context) (V, error)) (V, error) {
	stored, loaded := m.calls.LoadOrStore(key, &call[V]{done: make(chan struct{})})
	c := stored.(*call[V])
	if !loaded {
		go c.run(ctx, fetch)
	}
	return c.wait(ctx)
}

func (m *memo[K, V]) has(key K) bool {
	_, ok := m.calls.Load(key)
	return ok
}

func (m *memo[K, V]) forget(key K) { m.calls.Delete(key) }

// batcher lets concurrent callers share a listing, but only one that starts after they ask.
// Unlike with singleflight, the answer is therefore as fresh as a request of their own.
type batcher[K comparable, E any] struct{ lanes sync.Map }

// After a listing, the next waits a moment for more callers, so that a destroy of many resources
// does not keep the broker listing. A longer list earns a longer rest.
const (
	restPerEntry = 200 * time.Microsecond
	maxRest      = 100 * time.Millisecond
)

type lane[E any] struct {
	fetching sync.Mutex
	mu       sync.Mutex
	next     *call[[]E]
}

func (b *batcher[K, E]) get(ctx context.Context, key K, fetch func(context.Context) ([]E, error)) ([]E, error) {
	stored, _ := b.lanes.LoadOrStore(key, &lane[E]{})
	l := stored.(*lane[E])
	l.mu.Lock()
	c := l.next
	if c == nil {
		c = &call[[]E]{done: make(chan struct{})}
		l.next = c
		go func() {
			l.fetching.Lock()
			defer l.fetching.Unlock()
			l.mu.Lock()
			l.next = nil
			l.mu.Unlock()
			start := time.Now()
			c.run(ctx, fetch)
			time.Sleep(min(time.Duration(len(c.value))*restPerEntry, maxRest) - time.Since(start))
		}()
	}
	l.mu.Unlock()
	return c.wait(ctx)
}
