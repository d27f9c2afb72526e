package tfkit

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
)

// The default timeouts.
const (
	UpdateTimeout = time.Hour
	OtherTimeout  = 10 * time.Minute
)

// TimeoutsBlock returns the blocks of a resource that can rebuild a queue.
func TimeoutsBlock(ctx context.Context) map[string]schema.Block {
	return map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeouts.Opts{
		Create: true, CreateDescription: "How long creating may take, such as `\"2m\"`. Defaults to 10 minutes.",
		Update: true, UpdateDescription: "How long an update may take, with any rebuild. Defaults to one hour. The next apply completes a rebuild that ran out of time.",
		Delete: true, DeleteDescription: "How long destroying may take. Defaults to 10 minutes.",
	})}
}

// Within returns a context that ends after a timeout: pass a timeouts.Value's Create, Update or Delete.
func Within(
	ctx context.Context, timeout func(context.Context, time.Duration) (time.Duration, diag.Diagnostics), byDefault time.Duration, diags *diag.Diagnostics,
) (context.Context, context.CancelFunc) {
	limit, more := timeout(ctx, byDefault)
	diags.Append(more...)
	return context.WithTimeout(ctx, limit)
}
