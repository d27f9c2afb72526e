package broker

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// ClusterLag is how long another node of a cluster is given to learn of a write.
const ClusterLag = time.Second

// Await repeats a call for as long as it answers ErrNotFound, but for no longer than limit.
// Behind a load balancer, the node that answers may not have heard of the object yet.
func Await[T any](ctx context.Context, limit time.Duration, try func() (T, error)) (T, error) {
	return Repeat(ctx, limit, ErrNotFound, try)
}

// Repeat repeats a call for as long as it fails with the given error, but for no longer than limit.
func Repeat[T any](ctx context.Context, limit time.Duration, while error, try func() (T, error)) (T, error) {
	pace := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 1.6, MaxInterval: time.Second}
	value, err := backoff.Retry(ctx, func() (T, error) {
		value, err := try()
		if err != nil && !errors.Is(err, while) {
			return value, backoff.Permanent(err)
		}
		return value, err
	}, backoff.WithBackOff(pace), backoff.WithMaxElapsedTime(limit))
	stopped := backoff.AsRetryError(err)
	switch {
	case stopped == nil:
		return value, err
	case errors.Is(stopped.Cause, backoff.ErrPermanent), errors.Is(stopped.Cause, backoff.ErrMaxElapsedTime):
		return value, stopped.LastErr
	}
	// A wait that was cancelled must not pass for "still not found".
	return value, stopped.Cause
}
