package topology

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A retry ladder N is wired so that the broker itself picks each message's next delay:
//
//	N.ladder                 headers; the work queue dead-letters here. A message that was rejected after
//	                         rung k goes to rung k+1, or to parking after the last. The rest falls through to
//	N.ladder.first           headers; sends a rejected message to rung 1. The rest falls through to
//	N.ladder.park            fanout, into the queue N.parked
//	N.ladder.rung-k.wait-D   a queue with the TTL D, which dead-letters to
//	N.ladder.rung-k          fanout, into N.ladder.return. A message's next death records this name
//	N.ladder.return          fanout, into the work queue. With none bound it falls through to parking
//
// Only rejections enter the loop, since the broker drops a cycle that has none. A rung's name holds
// its delay, so a new delay is a new queue, and the old one can drain on its messages' own deadlines.

// ArgLadder marks a ladder's exchanges and queues, and names the ladder.
const ArgLadder = "x-terraform-retry-ladder"

// HeaderLastDeathExchange is the header that tells through which exchange a dead letter had come to its queue.
const HeaderLastDeathExchange = "x-last-death-exchange"

const (
	// MaxDelays is the most delays that a ladder takes.
	MaxDelays = 100
	// MaxLadderName leaves room for the longest rung's name, and for a rebuild of that rung.
	MaxLadderName = 190

	entrySuffix = ".ladder"
)

// LadderName names a ladder, and gives the names of its parts.
type LadderName string

// Entry is the exchange that the work queue dead-letters to.
func (n LadderName) Entry() string { return string(n) + entrySuffix }

// Return is the exchange that the work queue is bound to.
func (n LadderName) Return() string { return n.Entry() + ".return" }

// Parking is the queue where messages end up.
func (n LadderName) Parking() string { return string(n) + ".parked" }

func (n LadderName) first() string { return n.Entry() + ".first" }

func (n LadderName) park() string { return n.Entry() + ".park" }

func (n LadderName) afterPrefix() string { return n.Entry() + ".rung-" }

func (n LadderName) after(step int) string { return n.afterPrefix() + strconv.Itoa(step) }

// ReturnBinding returns the binding that brings messages back to a work queue.
func (n LadderName) ReturnBinding(vhost, queue string) Binding {
	return Binding{Vhost: vhost, Source: n.Return(), Destination: queue}
}

// Marks reports whether the arguments are those of one of the ladder's parts.
func (n LadderName) Marks(arguments Table) bool { return arguments[ArgLadder].Is(string(n)) }

// LadderAt returns the ladder whose entry would have this name. Only the exchange's mark proves that it is one.
func LadderAt(deadLetterExchange Value) (LadderName, bool) {
	exchange, _ := deadLetterExchange.Text()
	name, ok := strings.CutSuffix(exchange, entrySuffix)
	return LadderName(name), ok && name != ""
}

// Users returns the queues that dead-letter into the ladder under the policies.
func (n LadderName) Users(queues []Queue, policies []Policy, v Version) []string {
	entry := String(n.Entry())
	byPolicy := slices.ContainsFunc(policies, func(p Policy) bool { return p.Definition[DeadLetterExchange.Key()] == entry })
	var users []string
	for _, q := range queues {
		exchange := q.Arguments[DeadLetterExchange.Argument()]
		if !exchange.IsSet() && byPolicy {
			exchange = InForce(q, policies, v).Value(DeadLetterExchange)
		}
		if exchange == entry {
			users = append(users, q.Name)
		}
	}
	slices.Sort(users)
	return users
}

// Rung is one waiting queue. Steps count from 1, and Delay is in milliseconds.
type Rung struct {
	Ladder LadderName
	Step   int
	Delay  int64
}

// Name returns the queue's name.
func (r Rung) Name() string { return r.Ladder.after(r.Step) + ".wait-" + FormatDuration(r.Delay) }

var rungName = regexp.MustCompile(`^(.+)\.ladder\.rung-(\d+)\.wait-(\w+)$`)

// RungNamed is the inverse of Rung.Name. The scratch names of a rung's rebuild give that rung too.
func RungNamed(name string) (Rung, bool) {
	if IsScratch(name) {
		name = name[:strings.LastIndex(name, scratchMark)]
	}
	parts := rungName.FindStringSubmatch(name)
	if parts == nil {
		return Rung{}, false
	}
	step, _ := strconv.Atoi(parts[2])
	delay, err := ParseDuration(parts[3])
	r := Rung{LadderName(parts[1]), step, delay}
	return r, err == nil && step >= 1 && step <= MaxDelays && r.Name() == name
}

// Ladder is a retry ladder's declaration.
type Ladder struct {
	Vhost   string
	Name    LadderName
	Delays  []int64
	Type    QueueType
	Version Version
}

// Rungs returns the rungs in the order in which a message passes them.
func (l Ladder) Rungs() []Rung {
	rungs := make([]Rung, len(l.Delays))
	for i, delay := range l.Delays {
		rungs[i] = Rung{l.Name, i + 1, delay}
	}
	return rungs
}

func (l Ladder) mark() Table { return Table{ArgLadder: String(string(l.Name))} }

func (l Ladder) queue(name string, s Settings) Queue {
	arguments := s.Arguments().With(KeepingArguments(l.Type, l.Version)).With(l.mark())
	return Queue{Vhost: l.Vhost, Name: name, Type: l.Type, Durable: true, Arguments: arguments}
}

// ParkingQueue returns the parking queue's declaration.
func (l Ladder) ParkingQueue() Queue { return l.queue(l.Name.Parking(), nil) }

// RungQueue returns a rung's declaration.
func (l Ladder) RungQueue(r Rung) Queue {
	s := Settings{MessageTTL: Int(r.Delay), DeadLetterExchange: String(l.Name.after(r.Step))}
	if l.Type == Quorum {
		s[Overflow], s[DeadLetterStrategy] = String(RejectPublish), String(AtLeastOnce)
	}
	return l.queue(r.Name(), s)
}

// Layout is a set of objects in one vhost.
type Layout struct {
	Queues    []Queue
	Exchanges []Exchange
	Bindings  []Binding
}

// Past is what a ladder's earlier delays have left to take care of.
type Past struct {
	// Draining holds the rungs that take no more messages, and still need their way back.
	Draining []Rung
	// Steps is the most steps that the ladder has had. A message that has passed one which is gone
	// may still be in the work queue, and has had its retries.
	Steps int
}

// Layout returns the ladder's objects. The entry is the last exchange, and draining rungs are not among the queues.
func (l Ladder) Layout(past Past) Layout {
	n, rungs := l.Name, l.Rungs()
	out := Layout{
		Queues:    []Queue{l.ParkingQueue()},
		Exchanges: []Exchange{l.exchange(n.park(), Fanout, ""), l.exchange(n.Return(), Fanout, n.park()), l.exchange(n.first(), Headers, n.park())},
		Bindings:  []Binding{{Vhost: l.Vhost, Source: n.park(), Destination: n.Parking()}},
	}
	for _, r := range slices.Concat(rungs, past.Draining) {
		back := Binding{Vhost: l.Vhost, Source: n.after(r.Step), Destination: n.Return(), ToExchange: true}
		if !back.In(out.Bindings) {
			out.Exchanges, out.Bindings = append(out.Exchanges, l.exchange(back.Source, Fanout, "")), append(out.Bindings, back)
		}
	}
	out.Exchanges = append(out.Exchanges, l.exchange(n.Entry(), Headers, n.first()))
	for _, r := range rungs {
		out.Queues, out.Bindings = append(out.Queues, l.RungQueue(r)), append(out.Bindings, l.stepBinding(r.Step-1, r.Name()))
	}
	for passed := len(rungs); passed <= max(len(rungs), past.Steps); passed++ {
		out.Bindings = append(out.Bindings, l.stepBinding(passed, n.Parking()))
	}
	return out
}

func (l Ladder) exchange(name string, kind ExchangeType, alternate string) Exchange {
	x := Exchange{Vhost: l.Vhost, Name: name, Type: kind, Durable: true, Arguments: l.mark()}
	if alternate != "" {
		x.Arguments[ArgAlternateExchange] = String(alternate)
	}
	return x
}

// stepBinding leads to the queue the messages that are rejected after they have passed so many rungs.
func (l Ladder) stepBinding(passed int, queue string) Binding {
	b := Binding{Vhost: l.Vhost, Source: l.Name.first(), Destination: queue, Arguments: reasonArguments(ReasonRejected)}
	if passed > 0 {
		b.Source, b.Arguments[HeaderLastDeathExchange] = l.Name.Entry(), String(l.Name.after(passed))
	}
	return b
}

// StepOf reports whether the binding leads rejected messages to one of the ladder's own queues,
// and how many rungs those messages have passed.
func (n LadderName) StepOf(b Binding) (passed int, ok bool) {
	via, _ := b.Arguments[HeaderLastDeathExchange].Text()
	passed, _ = strconv.Atoi(strings.TrimPrefix(via, n.afterPrefix()))
	rung, isRung := RungNamed(b.Destination)
	own := b.Destination == n.Parking() || isRung && rung.Ladder == n && rung.Name() == b.Destination
	return passed, own && passed <= MaxDelays && b.Same(Ladder{Name: n}.stepBinding(passed, b.Destination))
}

// DelaysOf returns the delays that the bindings give the ladder, up to the first gap.
func (n LadderName) DelaysOf(bindings []Binding) []int64 {
	var rungs []Rung
	for _, b := range bindings {
		rung, isRung := RungNamed(b.Destination)
		if passed, ok := n.StepOf(b); ok && isRung && rung.Step == passed+1 {
			rungs = append(rungs, rung)
		}
	}
	slices.SortFunc(rungs, func(a, b Rung) int { return cmp.Or(a.Step-b.Step, cmp.Compare(a.Delay, b.Delay)) })
	var delays []int64
	for _, r := range rungs {
		if r.Step == len(delays)+1 {
			delays = append(delays, r.Delay)
		}
	}
	return delays
}

// CheckLadderName checks a ladder's name, and with it the names of its parts.
func CheckLadderName(name string) Problems {
	if len(name) > MaxLadderName {
		return Problems{{Refused, FieldName, "Invalid ladder name", fmt.Sprintf(
			"The name has %d bytes, and the names of the ladder's queues are longer still. Use at most %d.", len(name), MaxLadderName)}}
	}
	if name == "amq" {
		name = LadderName(name).Entry()
	}
	return CheckName("ladder", name)
}

// CheckDelayCount checks how many delays a ladder has.
func CheckDelayCount(n int) Problems {
	var ps Problems
	switch {
	case n == 0:
		ps.add(Refused, "delays", "A ladder needs a delay", "Give at least one, such as [\"5s\"]. To park messages with no retry, use a rabbitmq_dead_letter_route.")
	case n > MaxDelays:
		ps.add(Refused, "delays", "Too many delays", "Each of the %d delays would be a queue, and a ladder takes at most %d. Use fewer and longer delays.", n, MaxDelays)
	}
	return ps
}

// CheckDelay checks one delay, which may be unknown.
func CheckDelay(ms Value) Problems {
	var ps Problems
	if n, ok := ms.Int(); ok && n > MaxTTL {
		ps.add(Refused, "delays", "Invalid delay", "%s is beyond ten years, which the broker refuses. Use at most \"3650d\".", FormatDuration(n))
	} else if !ms.IsSet() {
		ps.add(Refused, "delays", "Invalid delay", "It is null. Write a duration, such as \"5s\", or leave it out.")
	}
	return ps
}
