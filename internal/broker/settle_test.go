package broker_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
)

func TestAwaitTellsAbsenceFromCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answering := func(err error) func() (int, error) { return func() (int, error) { return 0, err } }
		for _, want := range []error{nil, broker.ErrNotFound, broker.ErrDenied} {
			if _, err := broker.Await(t.Context(), time.Second, answering(want)); !errors.Is(err, want) || errors.Unwrap(err) != nil || err != nil && err.Error() != want.Error() {
				t.Errorf("got %v, want %v as it is", err, want)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := broker.Await(ctx, time.Second, answering(broker.ErrNotFound)); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, broker.ErrNotFound) {
			t.Errorf("a wait that was cut short gave %v", err)
		}
	})
}
