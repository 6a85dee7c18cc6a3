package convert

import (
	"slices"
	"sync/atomic"

	"bobr/lib/canon"
)

// A Selector names part of a record: a column, or a JSON Pointer. A column whose name
// starts with a slash is preferred to the pointer.
type Selector struct {
	text   string
	column string   // the first step
	below  []string // the further steps of a pointer
	seen   atomic.Bool
}

// NewSelector parses a column name or a JSON Pointer.
func NewSelector(text string) *Selector {
	s := &Selector{text: text, column: text}
	if steps, ok := canon.ParsePointer(text); ok {
		s.column, s.below = steps[0], steps[1:]
	}
	return s
}

// name is what the part is called in an object of several.
func (s *Selector) name() string {
	if len(s.below) > 0 {
		return s.below[len(s.below)-1]
	}
	return s.column
}

// follow takes the further steps from the value of its column.
func (s *Selector) follow(v canon.Value) canon.Value { return v.At(s.below...) }

// In returns the part of an object that s names, or nil.
func (s *Selector) In(object canon.Value) canon.Value { return s.follow(object.Get(s.column)) }

// A record is the columns of one record, and which of them have found a place in its case.
type record struct {
	columns []canon.Member // sorted
	used    []bool
}

func (r *record) index(name string) int {
	i, found := slices.BinarySearchFunc(r.columns, name, func(m canon.Member, name string) int {
		switch {
		case string(m.Name) < name:
			return -1
		case string(m.Name) > name:
			return 1
		}
		return 0
	})
	if !found {
		return -1
	}
	return i
}

// take returns what s names, or nil. A column that a pointer reaches into is not used up,
// so that the rest of it is kept.
func (r *record) take(s *Selector) canon.Value {
	i, whole := r.index(s.text), true
	if i < 0 && s.column != s.text {
		i, whole = r.index(s.column), len(s.below) == 0
	}
	if i < 0 {
		return nil
	}
	v := r.columns[i].Value
	if whole {
		r.used[i] = true
	} else {
		v = s.follow(v)
	}
	if v != nil && !s.seen.Load() {
		s.seen.Store(true)
	}
	return v
}

func (r *record) names() []string {
	names := make([]string, len(r.columns))
	for i, m := range r.columns {
		names[i] = string(m.Name)
	}
	return names
}
