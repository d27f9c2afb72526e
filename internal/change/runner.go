// Package change holds the steps that must not lose a message or a binding. Every check in it
// reads the broker live, and a step that cannot be shown safe ends in a Refusal.
package change

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
)

// Runner makes changes on one broker. It is safe for concurrent use.
type Runner struct {
	client *broker.Client
	log    func(ctx context.Context, message string)

	locks  sync.Map
	quorum quorumWatches
	// carried is set once a rebuild has moved messages, which proves that both ports lead to one broker.
	carried atomic.Bool
	// newRoutes holds the exchanges on which this Runner has made a route.
	newRoutes sync.Map
	// kept holds, by queue, the bindings to put back when this Runner creates it again.
	kept sync.Map
	// claimed holds the bindings that this Runner has made for a resource of their own.
	claimed sync.Map
	// wiring holds a *sync.RWMutex for each vhost: see shareBindings.
	wiring sync.Map
}

// New returns a Runner that reports its progress to log.
func New(client *broker.Client, log func(ctx context.Context, message string)) *Runner {
	return &Runner{client: client, log: log}
}

func (r *Runner) logf(ctx context.Context, format string, args ...any) {
	r.log(ctx, fmt.Sprintf(format, args...))
}

// Lock keeps this Runner's other users away from an object until unlock is called.
func (r *Runner) Lock(kind, vhost, name string) (unlock func()) {
	stored, _ := r.locks.LoadOrStore([3]string{kind, vhost, name}, new(sync.Mutex))
	mu := stored.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}

// Refusal is a step that was not taken, or was taken back, because it was not safe.
type Refusal struct {
	// Summary names the object and the cause. Detail gives the way out.
	Summary, Detail string
}

func (r *Refusal) Error() string { return r.Summary + ". " + r.Detail }

// ExistsError means that an object which was to be created is there already.
type ExistsError struct{ Kind, Vhost, Name string }

func (e *ExistsError) Error() string {
	return fmt.Sprintf("%s %q already exists in vhost %q", e.Kind, e.Name, e.Vhost)
}

// ErrLeftBehind means that a creation failed and could not be undone, so that its objects may exist.
var ErrLeftBehind = errors.New("what was made so far could not be removed")

// repairTime bounds the work done after a failure or a cancellation.
const repairTime = 20 * time.Second

// repair runs f even if ctx is cancelled, and waits a little for a broker that is away.
func repair(ctx context.Context, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), repairTime)
	defer cancel()
	return repeat(ctx, repairTime, broker.ErrUnavailable, func() error { return f(ctx) })
}

// Undo takes back a creation that failed with cause, and returns the error to report.
func Undo(ctx context.Context, cause error, remove func(context.Context) error) error {
	if err := repair(ctx, remove); err != nil {
		return fmt.Errorf("%w; %w: %s", cause, ErrLeftBehind, err.Error())
	}
	return cause
}

func repeat(ctx context.Context, limit time.Duration, while error, try func() error) error {
	_, err := broker.Repeat(ctx, limit, while, func() (struct{}, error) { return struct{}{}, try() })
	return err
}

// Together runs independent calls side by side, lets all of them end, and returns the error of the first that failed.
func Together(calls ...func() error) error {
	return Each(calls, func(call func() error) error { return call() })
}

// Each is Together for one call on each item.
func Each[T any](items []T, call func(T) error) error {
	if len(items) == 1 {
		return call(items[0])
	}
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range items {
		group.Go(func() error {
			errs[i] = call(item)
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
