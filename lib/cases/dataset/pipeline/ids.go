package pipeline

import (
	"cmp"
	"context"
	"encoding/binary"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

// idCheck finds repeated ids by sorting them on disk, so memory does not grow with the dataset.
type idCheck struct {
	sorter *scratch.Sorter[idUse]
	files  fileList
}

// idUse is a case's id and where the case is.
type idUse struct {
	high, low uint64
	at        location
}

func newIDCheck(space *scratch.Space) *idCheck {
	key := func(use *idUse) uint64 { return use.high*31 + use.low } // any order will do that brings equal ids together
	return &idCheck{sorter: scratch.NewKeyedSorter(space, key, func(a, b *idUse) int {
		return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.at.ordinal, b.at.ordinal))
	})}
}

func (c *idCheck) close() { c.sorter.Close() }

func (c *idCheck) add(b *dataset.Block) error {
	for i := range b.Cases {
		id := &b.Cases[i].ID
		c.sorter.Add(idUse{binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:]), c.files.locate(b, i)})
	}
	return c.sorter.Err()
}

// finish reports each later use of an id together with the first.
func (c *idCheck) finish(ctx context.Context, report func(error) error) error {
	var first idUse
	seen := 0
	for use := range c.sorter.Sorted() {
		seen++
		if seen%(1<<16) == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if seen == 1 || use.high != first.high || use.low != first.low {
			first = use
		} else if err := report(c.repeated(first, use)); err != nil {
			return err
		}
	}
	return c.sorter.Err()
}

func (c *idCheck) repeated(first, again idUse) error {
	return &feed.Error{
		Place: c.files.place(again.at),
		Err: fault.Invalid.Errorf("the id is repeated: the case at %s has it too", c.files.seenFrom(again.at, first.at)).
			WithHint("give each case an id of its own"),
	}
}
