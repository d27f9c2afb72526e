package topology

import (
	"fmt"
	"slices"
	"strings"
)

// PolicyChange is the writing or the removal of a policy or an operator policy.
type PolicyChange struct {
	Policy Policy
	// Remove needs only the policy's vhost, name and Operator.
	Remove bool
}

// On returns the policies as the change leaves them.
func (c PolicyChange) On(policies []Policy) []Policy {
	after := slices.DeleteFunc(slices.Clone(policies), c.Policy.Is)
	if c.Remove {
		return after
	}
	return append(after, c.Policy)
}

// Idle reports whether the change leaves the policies as they are.
func (c PolicyChange) Idle(policies []Policy) bool {
	if c.Remove {
		return !slices.ContainsFunc(policies, c.Policy.Is)
	}
	return slices.ContainsFunc(policies, c.Policy.Equal)
}

// Conflict is a way in which a policy does not do what it says for some queues. It is never worse than Ignored.
type Conflict struct {
	Problem
	// Overlap marks one policy's outranking another, which may be meant.
	Overlap bool
	Queues  []string
}

// IsRivalry reports whether the problem of a policy is that another matches the same queues.
func (p Problem) IsRivalry() bool { return p.Field == FieldPriority }

type conflicts struct {
	list     []Conflict
	position map[Problem]int
}

func (cs *conflicts) add(q Queue, overlap bool, p Problem) {
	i, seen := cs.position[p]
	if !seen {
		i, cs.position[p] = len(cs.list), len(cs.list)
		cs.list = append(cs.list, Conflict{Problem: p, Overlap: overlap})
	}
	cs.list[i].Queues = append(cs.list[i].Queues, q.Name)
}

// Conflicts holds a policy that is to be written against the snapshot's queues and other policies.
// It leaves out what CheckPolicy says.
func (c PolicyChange) Conflicts(s Snapshot) []Conflict {
	if c.Remove {
		return nil
	}
	p, after := c.Policy, c.On(s.Policies)
	names, named := NamesOf(p.Pattern)
	alone, idle := CheckPolicy(p, s.Version), c.Idle(s.Policies)
	found := conflicts{position: map[Problem]int{}}
	for _, q := range s.Queues {
		if q.Type == "" || !p.MatchesName(q.Name) || !named && !p.Covers(q.Type) {
			continue
		}
		if problem, skipped := p.skips(q, named, s.Version); skipped {
			// A mere risk is told of once, when the policy is written.
			told := idle && problem.Kind == Risky
			if !told && !slices.ContainsFunc(alone, func(known Problem) bool { return known.Field == problem.Field && known.Kind >= Ignored }) {
				found.add(q, false, problem)
			}
			continue
		}
		rivals := slices.DeleteFunc(Contenders(q, after, p.Operator, s.Version), p.Is)
		if len(rivals) > 0 && rivals[0].Priority >= p.Priority {
			found.add(q, rivals[0].Priority > p.Priority, p.outrankedBy(rivals[0]))
			continue
		}
		now := InForce(q, after, s.Version)
		if had := Contenders(q, s.Policies, p.Operator, s.Version); len(had) > 0 && !had[0].Is(p) {
			if problem, takes := p.takesFrom(had[0], now); takes {
				found.add(q, true, problem)
			}
		}
		for _, problem := range append(p.overridden(now), p.together(now).Except(alone)...) {
			found.add(q, false, problem)
		}
	}
	for _, name := range absent(names, s.Queues) {
		if rival, sure := p.rivalFor(name, after, s.Version); sure {
			found.add(Queue{Name: name}, rival.Priority > p.Priority, p.outrankedBy(rival))
		}
	}
	if !named && !slices.ContainsFunc(s.Queues, p.Targets) {
		if rival, sure := p.twinRival(after, s.Version); sure {
			found.list = append(found.list, Conflict{Problem: p.outrankedBy(rival), Overlap: rival.Priority > p.Priority})
		}
	}
	return found.list
}

// twinRival returns a policy with the same pattern that ties with p or outranks it, and so will on every queue to come.
func (p Policy) twinRival(policies []Policy, v Version) (rival Policy, sure bool) {
	var twins []Policy
	for _, other := range policies {
		if other.Pattern == p.Pattern {
			other.Pattern = "" // It matches whichever name stands for those queues.
			twins = append(twins, other)
		}
	}
	return p.rivalFor("any", twins, v)
}

// absent returns the names that no queue of a known type has.
func absent(names []string, queues []Queue) []string {
	present := make(map[string]bool, len(queues))
	for _, q := range queues {
		present[q.Name] = q.Type != ""
	}
	return slices.DeleteFunc(names, func(name string) bool { return present[name] })
}

// rivalFor returns a policy that ties with p or outranks it on a queue that is yet to be declared.
// It is sure only if there is one for each type of queue that p can serve.
func (p Policy) rivalFor(name string, policies []Policy, v Version) (rival Policy, sure bool) {
	for _, t := range []QueueType{Classic, Quorum} {
		if !p.Covers(t) || len(p.UnsupportedKeys(t, v)) > 0 {
			continue
		}
		rivals := slices.DeleteFunc(Contenders(Queue{Name: name, Type: t}, policies, p.Operator, v), p.Is)
		if len(rivals) == 0 || rivals[0].Priority < p.Priority {
			return Policy{}, false
		}
		rival, sure = rivals[0], true
	}
	return rival, sure
}

func (p Policy) title() string {
	return fmt.Sprintf("%s%s %q", strings.ToUpper(p.Kind()[:1]), p.Kind()[1:], p.Name)
}

func (p Policy) skips(q Queue, named bool, v Version) (Problem, bool) {
	summary := fmt.Sprintf("%s skips %s queues", p.title(), q.Type)
	if !p.Covers(q.Type) {
		return Problem{Ignored, FieldApplyTo, summary, fmt.Sprintf("It names them, but applies only to %s. Change apply_to, or leave them out.", p.ApplyTo)}, true
	}
	keys := slices.DeleteFunc(p.UnsupportedKeys(q.Type, v), func(key string) bool { return !p.Definition[key].Known() })
	if len(keys) == 0 {
		return Problem{}, false
	}
	kind := Ignored
	if q.Type == Stream && !named {
		// No value of apply-to takes in both other types and leaves streams out.
		kind = Risky
	}
	return Problem{kind, keys[0], summary, fmt.Sprintf(
		"They do not take %s, and one unsupported key makes the broker skip the whole policy. Remove it, or leave those queues out by name or with apply_to.",
		strings.Join(keys, ", "))}, true
}

func (p Policy) outrankedBy(rival Policy) Problem {
	var lost []string
	for _, key := range p.Definition.Keys() {
		if rival.Definition[key] != p.Definition[key] {
			lost = append(lost, key)
		}
	}
	effect := "Both give the same values today"
	if len(lost) > 0 {
		effect = "These settings then do not apply: " + strings.Join(lost, ", ")
	}
	if rival.Priority == p.Priority {
		return Problem{Ignored, FieldPriority, fmt.Sprintf("%s ties with %s %q", p.title(), rival.Kind(), rival.Name), fmt.Sprintf(
			"Only one applies to a queue, and with both at priority %d the broker may pick %q. %s. Give them different priorities, or different queues.", p.Priority, rival.Name, effect)}
	}
	return Problem{Ignored, FieldPriority, fmt.Sprintf("%s loses to %s %q", p.title(), rival.Kind(), rival.Name), fmt.Sprintf(
		"Only one applies to a queue, and priority %d beats %d. %s. Raise priority above %[1]d, or give them different queues.", rival.Priority, p.Priority, effect)}
}

// takesFrom reports the keys that a queue loses when p displaces the policy that served it.
func (p Policy) takesFrom(other Policy, now Effective) (Problem, bool) {
	lost := slices.DeleteFunc(other.Definition.Keys(), func(key string) bool {
		// A dead-letter exchange and its key are one setting.
		retargeted := key == DeadLetterRoutingKey.Key() && p.Definition[DeadLetterExchange.Key()].IsSet()
		return p.Definition[key].IsSet() || retargeted || key == ArgAlternateExchange || now.Value(Setting(key)) == other.Definition[key]
	})
	return Problem{Ignored, FieldPriority, fmt.Sprintf("%s takes settings away from %s %q", p.title(), other.Kind(), other.Name), fmt.Sprintf(
		"Only one applies to a queue, so these would no longer apply: %s. Repeat them here, or leave those queues out.", strings.Join(lost, ", "))}, len(lost) > 0
}

// overridden reports the settings of p for which another value is in force.
func (p Policy) overridden(now Effective) Problems {
	var ps Problems
	for _, s := range AllSettings {
		own, source := p.Definition[s.Key()], now.Sources[s]
		if own.Known() && source.Value.Known() && source.Value != own {
			ps.add(Risky, s.Key(), fmt.Sprintf("%s is overridden on %s", p.title(), s.Attribute()),
				"The value in force is %s, from %s, and not %s. Change it there, or set the same value here.", s.Format(source.Value), source.From(s), s.Format(own))
		}
	}
	return ps
}

// together checks how the keys of p combine with the rest that is in force on a queue.
func (p Policy) together(now Effective) Problems {
	all := Settings{}
	for s, source := range now.Sources {
		all[s] = source.Value
	}
	return slices.DeleteFunc(CheckSettingsTogether(all, Setting.Key, now.Type), func(problem Problem) bool {
		return p.Definition[problem.Field] != all[Setting(problem.Field)]
	})
}

// From names where the value of a setting comes from, for a sentence.
func (s Source) From(setting Setting) string {
	switch s.Origin {
	case FromArgument:
		return "the queue's argument " + setting.Argument()
	case FromDefault:
		return "the broker's default"
	default:
		return fmt.Sprintf("%s %q", s.Origin, s.Policy)
	}
}

// Missed reports whether the policy, one of policies, should serve the queue, although the queue
// says that it has none, or one that this one outranks.
func (p Policy) Missed(q Queue, policies []Policy, v Version) bool {
	if q.Policy == p.Name {
		return false
	}
	found := Contenders(q, policies, false, v)
	wins := len(found) > 0 && found[0].Is(p) && (len(found) == 1 || found[1].Priority < p.Priority)
	return wins && (q.Policy == "" || slices.ContainsFunc(found, func(other Policy) bool { return other.Name == q.Policy }))
}
