package report

import (
	"bytes"
	"cmp"
	"slices"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/fault"
)

// Limits on the groups of one report, which are held in memory.
const (
	MaxGroups     = 100_000
	maxGroupBytes = 16 << 20 // of all their values
)

// Breakdown names the fields by which figures are split, and the one whose equal values mark related cases.
type Breakdown struct {
	By      []string
	Cluster string
}

// NeedsSources reports whether the cases must be read from storage.
func (b Breakdown) NeedsSources() bool { return len(b.By) > 0 || b.Cluster != "" }

// GroupKey names the cases that have one value of one field.
type GroupKey struct {
	By    string      `json:"by"`
	Value canon.Value `json:"value"` // null for the cases that have none

	number int // in its grouping
}

func (k GroupKey) label() string {
	switch string(k.Value) {
	case "":
		return "(none)"
	case `""`:
		return "(empty)"
	}
	return excerpt(display(k.Value), 80)
}

// grouping numbers groups as it meets them.
type grouping struct {
	fields  []*field
	numbers []map[string]int // for each field, by value
	keys    []GroupKey       // by number
	bytes   int
	found   []int
}

func newGrouping(names []string) *grouping {
	g := new(grouping)
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			g.fields, g.numbers = append(g.fields, newField(name)), append(g.numbers, map[string]int{})
		}
	}
	return g
}

// groupsOf returns the numbers of a case's groups, in a slice that the next call reuses.
// A list puts the case in the group of each element.
func (g *grouping) groupsOf(c *dataset.Case) ([]int, error) {
	g.found = g.found[:0]
	for i, f := range g.fields {
		value := f.of(c)
		switch {
		case string(value) == "[]":
			g.enter(i, nil)
		case value.Kind() == canon.Array:
			for _, element := range value.Elements() {
				g.enter(i, element)
			}
		default:
			g.enter(i, value)
		}
		if len(g.keys) > MaxGroups || g.bytes > maxGroupBytes {
			return nil, fault.Usage.Errorf("--by %q makes more than %d groups, or %d MiB of their values", f.name, MaxGroups, maxGroupBytes>>20).
				WithHint("choose a field with fewer values")
		}
	}
	slices.Sort(g.found)
	return slices.Compact(g.found), nil
}

func (g *grouping) enter(field int, value canon.Value) {
	if value.Kind() == canon.Null {
		value = nil
	}
	number, known := g.numbers[field][string(value)]
	if !known {
		number = len(g.keys)
		g.numbers[field][string(value)] = number
		g.keys = append(g.keys, GroupKey{g.fields[field].name, bytes.Clone(value), number})
		g.bytes += len(value)
	}
	g.found = append(g.found, number)
}

// sorted returns the groups field by field, each field's in the order of their values.
func (g *grouping) sorted() ([]GroupKey, error) {
	var keys []GroupKey
	for i, f := range g.fields {
		if err := f.check("--by"); err != nil {
			return nil, err
		}
		first := len(keys)
		for _, number := range g.numbers[i] {
			keys = append(keys, g.keys[number])
		}
		slices.SortFunc(keys[first:], func(a, b GroupKey) int { return compareValues(a.Value, b.Value) })
	}
	return keys, nil
}

// compareValues puts numbers first, by size; then the rest, by their JSON; and last the absent value.
func compareValues(a, b canon.Value) int {
	rank := func(v canon.Value) (int, float64) {
		if number, ok := v.Float(); ok {
			return 0, number
		}
		if v == nil {
			return 2, 0
		}
		return 1, 0
	}
	rankA, numberA := rank(a)
	rankB, numberB := rank(b)
	unquoted := func(v canon.Value) []byte { return bytes.TrimSuffix(v, []byte(`"`)) }
	return cmp.Or(cmp.Compare(rankA, rankB), cmp.Compare(numberA, numberB), bytes.Compare(unquoted(a), unquoted(b)))
}

// perGroup holds an accumulator for each group.
type perGroup[T any] []*T

func (p *perGroup[T]) at(number int) *T {
	for len(*p) <= number {
		*p = append(*p, new(T))
	}
	return (*p)[number]
}
