// Package diff tells which cases two datasets add, remove, change and move. It sorts
// short summaries of the cases on disk, and keeps under two bits a case in memory.
package diff

import (
	"cmp"
	"context"
	"errors"
	"hash/maphash"

	"github.com/google/uuid"

	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/scratch"
)

// Kind is what happened to a case.
type Kind string

// The kinds of change. A case that both changed and moved is Changed.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
	Moved   Kind = "moved"
)

// A Change is one difference. It names the case as the new dataset has it or, if it was
// removed, as the old one had.
type Change struct {
	Kind       Kind       `json:"change"`
	CaseID     uuid.UUID  `json:"case_id"`
	Ordinal    int        `json:"case_ordinal"`
	OldCaseID  *uuid.UUID `json:"old_case_id,omitempty"`
	OldOrdinal *int       `json:"old_case_ordinal,omitempty"`
	Fields     []string   `json:"fields,omitempty"` // those that differ
}

// Summary counts the cases of two datasets by what happened to them.
type Summary struct {
	Added     int `json:"added"`
	Removed   int `json:"removed"`
	Changed   int `json:"changed"`
	Moved     int `json:"moved"`
	Unchanged int `json:"unchanged"`
}

// Differ reports whether there is any change.
func (s Summary) Differ() bool { return s != Summary{Unchanged: s.Unchanged} }

// Options adjust a comparison.
type Options struct {
	Key     string // pairs cases by this field alone
	Scratch *scratch.Space
}

// A comparison pairs cases in passes, each by another key, on what the earlier ones left.
type comparison struct {
	Options
	seed    maphash.Seed
	sameIDs bool // the datasets have one dataset_id, so equal cases should have equal ids
	longest int  // cases in the larger dataset
	pairs   *scratch.Sorter[pair]
	changes *scratch.Sorter[pair]
	summary Summary
}

// A pair is a case in both datasets, or in one with none as its other ordinal.
type pair struct {
	oldID, newID uuid.UUID
	old, new     int32
	level        int32  // the length of the longest run in order that ends here
	fields       uint16 // a bit for each of fieldNames that differs
	changed      bool
}

const none = -1

// Compare passes each change to report: removals in their old order, then the rest in the new.
func Compare(ctx context.Context, older, newer pipeline.Stream, o Options, report func(Change) error) (Summary, error) {
	o.Scratch = cmp.Or(o.Scratch, new(scratch.Space))
	c := &comparison{Options: o, seed: maphash.MakeSeed(), sameIDs: older.Fields.ID == newer.Fields.ID}
	c.pairs = scratch.NewKeyedSorter(o.Scratch, func(p *pair) uint64 { return uint64(p.old) }, nil)
	defer c.pairs.Close()
	c.changes = scratch.NewKeyedSorter(o.Scratch, func(p *pair) uint64 { return uint64(p.new-none)<<32 | uint64(p.old-none) }, nil)
	defer c.changes.Close()

	if err := c.pairCases(ctx, older, newer); err != nil {
		return Summary{}, err
	}
	if err := errors.Join(c.findMoves(), context.Cause(ctx)); err != nil {
		return Summary{}, err
	}
	for p := range c.changes.Sorted() {
		if err := cmp.Or(context.Cause(ctx), report(c.count(p))); err != nil {
			return Summary{}, err
		}
	}
	return c.summary, c.changes.Err()
}

// count adds p to the summary and describes it.
func (c *comparison) count(p pair) Change {
	change := Change{CaseID: p.newID, Ordinal: int(p.new), OldCaseID: &p.oldID, OldOrdinal: new(int(p.old))}
	switch {
	case p.new == none:
		c.summary.Removed++
		return Change{Kind: Removed, CaseID: p.oldID, Ordinal: int(p.old)}
	case p.old == none:
		c.summary.Added++
		return Change{Kind: Added, CaseID: p.newID, Ordinal: int(p.new)}
	case p.changed:
		c.summary.Changed++
		change.Kind = Changed
	default:
		c.summary.Moved++
		change.Kind = Moved
	}
	for i, name := range fieldNames {
		if p.fields>>i&1 == 1 {
			change.Fields = append(change.Fields, name)
		}
	}
	return change
}
