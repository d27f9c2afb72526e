package topology

import (
	"fmt"
	"slices"
)

// Kind says what the broker would do with a value.
type Kind int

// The kinds, mildest first.
const (
	// Risky values work as written, but seldom as meant.
	Risky Kind = iota
	// Ignored values are accepted and have no effect, or another effect than they name.
	Ignored
	// Harmful values are accepted and then break a queue or its readers.
	Harmful
	// Refused values fail at the broker.
	Refused
)

// Fields of a Problem that are not argument or policy keys.
const (
	FieldName       = "name"
	FieldDurable    = "durable"
	FieldAutoDelete = "auto-delete"
)

// Problem is a broken rule.
type Problem struct {
	Kind Kind
	// Field is the key at fault, spelt as in the table that was checked, or one of the Field constants.
	Field   string
	Summary string
	// Detail gives the cause and the way out.
	Detail string
}

func (p Problem) Error() string { return p.Summary + ". " + p.Detail }

// Problems is a list of broken rules.
type Problems []Problem

func (ps *Problems) add(kind Kind, field, summary, detail string, args ...any) {
	*ps = append(*ps, Problem{kind, field, summary, fmt.Sprintf(detail, args...)})
}

// AtLeast returns the problems of the given kind or a worse one.
func (ps Problems) AtLeast(kind Kind) Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Kind < kind })
}

// Except returns the problems that are not in other.
func (ps Problems) Except(other Problems) Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return slices.Contains(other, p) })
}

// Below returns the problems of a milder kind than the given one.
func (ps Problems) Below(kind Kind) Problems { return ps.Except(ps.AtLeast(kind)) }
