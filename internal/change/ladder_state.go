package change

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/broker"
	"github.com/terraformproviderrabbitmq/terraform-provider-rabbitmq/internal/topology"
)

// lister is a broker.Reader that can also list a vhost.
type lister interface {
	broker.Reader
	Queues(ctx context.Context, vhost string) ([]topology.Queue, error)
	Exchanges(ctx context.Context, vhost string) ([]topology.Exchange, error)
}

// LadderState is what the broker has under a ladder's names.
type LadderState struct {
	vhost string
	name  topology.LadderName
	// queues and exchanges hold whatever has one of the names, whether or not it has the ladder's mark.
	queues    map[string]topology.Queue
	exchanges map[string]topology.Exchange
	// bindings start at the marked exchanges.
	bindings []topology.Binding
	// rungs holds old rungs too, and those that are gone for the moment in a rebuild.
	rungs      []topology.Rung
	rebuilding map[string]bool
}

func readLadder(ctx context.Context, from lister, vhost string, name topology.LadderName) (LadderState, error) {
	s := LadderState{
		vhost: vhost, name: name,
		queues: map[string]topology.Queue{}, exchanges: map[string]topology.Exchange{}, rebuilding: map[string]bool{},
	}
	var queues []topology.Queue
	var exchanges []topology.Exchange
	if err := Together(
		func() (err error) { queues, err = from.Queues(ctx, vhost); return err },
		func() (err error) { exchanges, err = from.Exchanges(ctx, vhost); return err },
	); err != nil {
		return s, err
	}
	for _, q := range queues {
		if s.admit(q.Name) {
			s.queues[q.Name] = q
		}
	}
	for _, x := range exchanges {
		if queue, ok := x.Arguments[argRebuildOf].Text(); ok && s.admit(queue) {
			s.rebuilding[queue] = true
		} else if strings.HasPrefix(x.Name, name.Entry()) {
			s.exchanges[x.Name] = x
		}
	}
	var mu sync.Mutex
	err := Each(s.ownExchanges(), func(exchange string) error {
		bindings, err := from.BindingsFrom(ctx, vhost, exchange)
		mu.Lock()
		defer mu.Unlock()
		s.bindings = append(s.bindings, bindings...)
		return broker.IgnoreNotFound(err)
	})
	return s, err
}

// admit reports whether the queue's name is one of the ladder's, and records a rung.
func (s *LadderState) admit(queue string) bool {
	if !strings.HasPrefix(queue, s.name.Entry()) {
		return queue == s.name.Parking()
	}
	rung, ok := topology.RungNamed(queue)
	if ok = ok && rung.Ladder == s.name && rung.Name() == queue; ok && !slices.Contains(s.rungs, rung) {
		s.rungs = append(s.rungs, rung)
	}
	return ok
}

// ownExchanges returns the exchanges with the ladder's mark, in order.
func (s LadderState) ownExchanges() []string {
	var names []string
	for name, x := range s.exchanges {
		if s.name.Marks(x.Arguments) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// QueueNames returns the names of the rungs, and last that of the parking queue.
func (s LadderState) QueueNames() []string {
	var names []string
	for _, r := range s.rungs {
		names = append(names, r.Name())
	}
	return append(names, s.name.Parking())
}

func (s LadderState) exists() bool {
	return len(s.ownExchanges()) > 0 || slices.ContainsFunc(s.QueueNames(), func(q string) bool { return s.name.Marks(s.queues[q].Arguments) })
}

// Delays returns the delays that the broker applies.
func (s LadderState) Delays() []int64 { return s.name.DelaysOf(s.bindings) }

// Type returns the parking queue's type, or failing that a rung's, or "".
func (s LadderState) Type() topology.QueueType {
	for _, name := range slices.Backward(s.QueueNames()) {
		if t := s.queues[name].Type; t == topology.Classic || t == topology.Quorum {
			return t
		}
	}
	return ""
}

// Returns names the queues that the return exchange leads to.
func (s LadderState) Returns() []string {
	var names []string
	for _, b := range s.bindings {
		if b.Source == s.name.Return() && !b.ToExchange && !topology.IsScratch(b.Destination) {
			names = append(names, b.Destination)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Redeclaration is a queue that must be rebuilt.
type Redeclaration struct {
	Had, Want topology.Queue
	// Unfinished says that a rebuild has begun. Had is then empty if the queue is gone.
	Unfinished bool
}

// LadderGap is the way from what the broker has to a declaration.
type LadderGap struct {
	missing topology.Layout
	// foreign holds the exchanges that have one of the ladder's names and would not route as it needs.
	foreign []string
	// stale holds the bindings of earlier delays.
	stale    []topology.Binding
	draining []topology.Rung
	// spare holds the exchanges that no rung uses any more.
	spare    []string
	Rebuilds []Redeclaration
}

// Gap compares the state with a declaration.
func (s LadderState) Gap(l topology.Ladder) LadderGap {
	past := s.past(l)
	want := l.Layout(past)
	g := LadderGap{draining: past.Draining, spare: s.ownExchanges()}
	for _, x := range want.Exchanges {
		g.spare = slices.DeleteFunc(g.spare, func(name string) bool { return name == x.Name })
		if had, exists := s.exchanges[x.Name]; !exists {
			g.missing.Exchanges = append(g.missing.Exchanges, x)
		} else if had.Type != x.Type || !had.Durable || had.AutoDelete || !had.Arguments.Equal(x.Arguments) {
			g.foreign = append(g.foreign, x.Name)
		}
	}
	for _, r := range past.Draining {
		if s.rebuilding[r.Name()] {
			want.Queues = append(want.Queues, l.RungQueue(r))
		}
	}
	for _, q := range want.Queues {
		had, exists := s.queues[q.Name]
		if s.rebuilding[q.Name] || exists && !serves(had, q) {
			g.Rebuilds = append(g.Rebuilds, Redeclaration{had, q, s.rebuilding[q.Name]})
		} else if !exists {
			g.missing.Queues = append(g.missing.Queues, q)
		}
	}
	g.missing.Bindings = topology.Without(want.Bindings, s.bindings)
	for _, b := range topology.Without(s.bindings, want.Bindings) {
		if _, ok := s.name.StepOf(b); ok {
			g.stale = append(g.stale, b)
		}
	}
	return g
}

func (s LadderState) past(l topology.Ladder) topology.Past {
	var past topology.Past
	current := l.Rungs()
	for _, r := range s.rungs {
		if !slices.Contains(current, r) {
			past.Draining, past.Steps = append(past.Draining, r), max(past.Steps, r.Step)
		}
	}
	for _, b := range s.bindings {
		if passed, ok := s.name.StepOf(b); ok {
			past.Steps = max(past.Steps, passed)
		}
	}
	return past
}

// serves overlooks the mark, and the delivery limit that a queue from before an upgrade to 4.0 lacks.
func serves(had, want topology.Queue) bool {
	limit := topology.DeliveryLimit.Argument()
	return !slices.ContainsFunc(had.Differences(want), func(field string) bool {
		return field != topology.ArgLadder && (field != limit || had.Arguments[limit].IsSet())
	})
}

// ObserveLadder reads a ladder for refresh. It reports the ladder, or a part of the expected one,
// missing only after asking live, and again.
func (r *Runner) ObserveLadder(ctx context.Context, vhost string, name topology.LadderName, expected ...topology.Ladder) (LadderState, error) {
	read := func(from lister) (LadderState, error) {
		s, err := readLadder(ctx, from, vhost, name)
		if err == nil && !s.exists() {
			err = fmt.Errorf("retry ladder %q in vhost %q: %w", name, vhost, broker.ErrNotFound)
		}
		return s, err
	}
	return settled(ctx, r.client, read, func(s LadderState) bool {
		return !slices.ContainsFunc(expected, func(l topology.Ladder) bool {
			missing := s.Gap(l).missing
			return len(missing.Queues)+len(missing.Exchanges)+len(missing.Bindings) > 0
		})
	})
}

// LadderWork describes what UpdateLadder would do to bring the state to the declaration.
func (r *Runner) LadderWork(ctx context.Context, s LadderState, l topology.Ladder) ([]string, error) {
	g := s.Gap(l)
	var work []string
	note := func(format string, args ...any) { work = append(work, fmt.Sprintf(format, args...)) }
	for _, q := range g.Rebuilds {
		if q.Unfinished {
			note("the rebuild of queue %q is unfinished", q.Want.Name)
		} else {
			note("queue %q differs in %s", q.Want.Name, strings.Join(q.Had.Differences(q.Want), ", "))
		}
	}
	for _, q := range g.missing.Queues {
		note("queue %q is missing", q.Name)
	}
	for _, x := range g.missing.Exchanges {
		note("exchange %q is missing", x.Name)
	}
	for _, name := range g.foreign {
		note("exchange %q is not the ladder's own", name)
	}
	if n := len(g.missing.Bindings); n > 0 {
		note("it lacks %s", Count(int64(n), "binding"))
	}
	if n := len(g.stale) + len(g.spare); n > 0 {
		note("earlier delays have left %s", Count(int64(n), "object"))
	}
	for _, rung := range g.draining {
		drained, err := r.looksIdle(ctx, s.vhost, rung.Name())
		if broker.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if drained {
			note("the old rung %q has drained", rung.Name())
		}
	}
	return work, nil
}

// looksIdle is a quick guess at what the guard would say.
func (r *Runner) looksIdle(ctx context.Context, vhost, name string) (bool, error) {
	q, err := r.client.QueueWithTotals(ctx, vhost, name)
	if err != nil || q.Totals == nil || q.Totals.Messages > 0 {
		return false, err
	}
	depth, err := r.client.QueueDepth(ctx, vhost, name)
	if noAMQP(err) {
		return true, nil
	}
	return err == nil && depth.Ready == 0 && depth.Consumers == 0, err
}
