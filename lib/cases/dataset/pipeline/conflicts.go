package pipeline

import (
	"cmp"
	"context"
	"hash/maphash"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/scratch"
	"bobr/lib/observe"
)

// maxConflictWarnings is how many conflicts are named before the rest are only counted.
const maxConflictWarnings = 10

// conflictCheck finds cases that ask the same and expect different answers. Like idCheck it sorts on disk.
type conflictCheck struct {
	sorter *scratch.Sorter[answer]
	seed   maphash.Seed
	files  fileList
}

// An answer is what one case expects. Its hashes are short, since they lead only to a warning.
type answer struct {
	question, expected uint64
	at                 location
}

func newConflictCheck(space *scratch.Space) *conflictCheck {
	key := func(a *answer) uint64 { return a.question }
	tie := func(a, b *answer) int { return cmp.Compare(a.at.ordinal, b.at.ordinal) }
	return &conflictCheck{sorter: scratch.NewKeyedSorter(space, key, tie), seed: maphash.MakeSeed()}
}

func (c *conflictCheck) close() { c.sorter.Close() }

func (c *conflictCheck) add(b *dataset.Block) error {
	for i := range b.Cases {
		each := &b.Cases[i]
		if expected := c.hash(each.Expected); expected != 0 {
			question := maphash.Comparable(c.seed, [...]uint64{c.hash(each.TaskType), c.hash(each.Input), c.hash(each.Context)})
			c.sorter.Add(answer{question, expected, c.files.locate(b, i)})
		}
	}
	return c.sorter.Err()
}

// hash returns 0 for a value that is absent or null.
func (c *conflictCheck) hash(v canon.Value) uint64 {
	if v == nil || v.Kind() == canon.Null {
		return 0
	}
	return maphash.Bytes(c.seed, v)
}

// warn names the cases that differ from the first one with their question, in the dataset's order.
func (c *conflictCheck) warn(ctx context.Context, space *scratch.Space) error {
	type conflict struct{ first, later location }
	conflicts := scratch.NewKeyedSorter(space, func(c *conflict) uint64 { return uint64(c.later.ordinal) }, nil)
	defer conflicts.Close()
	var first answer
	count := 0
	for a := range c.sorter.Sorted() {
		if a.question != first.question {
			first = a
		} else if a.expected != first.expected {
			conflicts.Add(conflict{first.at, a.at})
			count++
		}
	}
	named := 0
	for pair := range conflicts.Sorted() {
		if named == maxConflictWarnings {
			observe.Warnf(ctx, "%d cases in all repeat an earlier input with another expected answer", count)
			break
		}
		observe.Warnf(ctx, "%v: the case at %s has the same input, but another expected answer",
			c.files.place(pair.later), c.files.seenFrom(pair.later, pair.first))
		named++
	}
	return cmp.Or(c.sorter.Err(), conflicts.Err())
}
