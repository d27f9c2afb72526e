package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/change"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/tfkit"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// This file holds what a ladder's work queue does about it.

// returnSources names the return exchanges to which a TTL queue has bound itself. Those bindings are
// not in its bindings attribute, and one must still be removed after a change of ladder was interrupted.
const returnSources = tfkit.Private[[]string]("return_sources")

func loadReturns(ctx context.Context, private tfkit.PrivateState, queue tfkit.Key, diags *diag.Diagnostics) []topology.Binding {
	var bindings []topology.Binding
	for _, exchange := range returnSources.Get(ctx, private, diags) {
		bindings = append(bindings, topology.Binding{Vhost: queue.Vhost, Source: exchange, Destination: queue.Name})
	}
	return bindings
}

func saveReturns(ctx context.Context, private tfkit.PrivateState, bindings []topology.Binding, diags *diag.Diagnostics) {
	var exchanges []string
	for _, b := range bindings {
		exchanges = append(exchanges, b.Source)
	}
	returnSources.Set(ctx, private, exchanges, diags)
}

func deadLetterExchange(q topology.Queue) topology.Value {
	return q.Arguments[topology.DeadLetterExchange.Argument()]
}

// observeReturns returns the return bindings that the queue has made and still has, and what an apply must do about them.
func observeReturns(ctx context.Context, s *tfkit.Session, q topology.Queue, made, observed []topology.Binding) (own []topology.Binding, work []string, err error) {
	name, onLadder, err := change.LadderOf(ctx, s.Client.View(), q.Vhost, deadLetterExchange(q))
	var want []topology.Binding
	if onLadder {
		want = append(want, name.ReturnBinding(q.Vhost, q.Name))
	}
	if len(topology.Without(want, observed)) > 0 {
		work = append(work, fmt.Sprintf("the binding that brings retries back from %q is missing", name.Return()))
	}
	left := topology.Among(topology.Without(made, want), observed)
	for _, b := range left {
		work = append(work, fmt.Sprintf("it is still bound to %q, of a ladder that it has left", b.Source))
	}
	return append(left, topology.Among(want, observed)...), work, err
}

// plannedLadder returns the ladder, planned or on the broker, that a dead-letter exchange is the entry of.
func plannedLadder(ctx context.Context, s *tfkit.Session, vhost string, exchange topology.Value) (topology.LadderName, bool) {
	name, likely := topology.LadderAt(exchange)
	if !likely {
		return name, false
	}
	if parking, _ := s.Planned.Queue(tfkit.Key{Vhost: vhost, Name: name.Parking()}); parking != nil && name.Marks(parking.Arguments) {
		return name, true
	}
	entry, err := s.Client.View().Exchange(ctx, vhost, name.Entry())
	return name, err == nil && name.Marks(entry.Arguments)
}

// leavesLadder reports whether this plan destroys the queue, or lets it dead-letter elsewhere.
func leavesLadder(s *tfkit.Session, queue tfkit.Key, name topology.LadderName) bool {
	q, planned := s.Planned.Queue(queue)
	return planned && (q == nil || !deadLetterExchange(*q).Is(name.Entry()))
}

// claimLadder fails if this plan puts more than one queue on the ladder.
func claimLadder(s *tfkit.Session, vhost string, name topology.LadderName, queues []string, at path.Path, diags *diag.Diagnostics) bool {
	all := s.Ladders.Add(tfkit.Key{Vhost: vhost, Name: string(name)}, queues...)
	return len(all) < 2 || !tfkit.Failed(diags, at, change.SecondWorkQueue(name, all), "share the ladder")
}

var errLadderTaken = errors.New("the ladder has another work queue")

// planWorkQueue returns the return binding of a queue that dead-letters into a ladder. Set changes if the plan changes the queue.
func planWorkQueue(ctx context.Context, s *tfkit.Session, q topology.Queue, changes bool, at func(field string) path.Path, diags *diag.Diagnostics) []topology.Binding {
	deadLetter := at(topology.DeadLetterExchange.Argument())
	name, ok := plannedLadder(ctx, s, q.Vhost, deadLetterExchange(q))
	if !ok || !claimLadder(s, q.Vhost, name, []string{q.Name}, deadLetter, diags) {
		return nil
	}
	if changes {
		warnOfOtherWorkQueues(ctx, s, q, name, deadLetter, diags)
		warnOfFullWorkQueue(s, q, name, at, diags)
	}
	return []topology.Binding{name.ReturnBinding(q.Vhost, q.Name)}
}

// warnOfOtherWorkQueues only warns, since the other queue's resource may be planned later, and leave.
func warnOfOtherWorkQueues(ctx context.Context, s *tfkit.Session, q topology.Queue, name topology.LadderName, at path.Path, diags *diag.Diagnostics) {
	others, err := s.Change.OtherWorkQueues(ctx, q.Vhost, name, q.Name)
	if tfkit.Failed(diags, at, broker.IgnoreNotFound(err), "read retry ladder %q", name) || len(others) == 0 {
		return
	}
	s.Planned.AwaitSiblings(func(limit time.Duration) bool {
		_, err := broker.Repeat(ctx, limit, errLadderTaken, func() (struct{}, error) {
			others = slices.DeleteFunc(others, func(other string) bool { return leavesLadder(s, tfkit.Key{Vhost: q.Vhost, Name: other}, name) })
			if len(others) > 0 {
				return struct{}{}, errLadderTaken
			}
			return struct{}{}, nil
		})
		return err == nil
	})
	if len(others) > 0 {
		refusal := change.SecondWorkQueue(name, append(others, q.Name))
		diags.AddAttributeWarning(at, refusal.Summary, "If that still holds, apply will refuse. "+refusal.Detail)
	}
}

func warnOfFullWorkQueue(s *tfkit.Session, q topology.Queue, name topology.LadderName, at func(field string) path.Path, diags *diag.Diagnostics) {
	settings := q.Settings()
	bounded := settings[topology.MaxLength].IsSet() || settings[topology.MaxLengthBytes].IsSet()
	parking, _ := s.Planned.Queue(tfkit.Key{Vhost: q.Vhost, Name: name.Parking()})
	if bounded && settings[topology.Overflow].Is(topology.RejectPublish) && parking != nil && parking.Type == topology.Classic {
		diags.AddAttributeWarning(at(topology.Overflow.Argument()), fmt.Sprintf("Queue %q drops retries while it is full", q.Name),
			fmt.Sprintf("It rejects them, and the classic queues of ladder %q do not try again. Set the ladder's queue_type to quorum, or use another overflow mode, which parks what does not fit.", name))
	}
}
