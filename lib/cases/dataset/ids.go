package dataset

import (
	"cmp"
	"context"
	"encoding/binary"

	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

// idCheck finds repeated ids by sorting them on disk, so memory does not grow with the dataset.
type idCheck struct {
	sorter *scratch.Sorter[idUse]
	files  []string
}

// idUse is a case's id and where the case is.
type idUse struct {
	high, low                   uint64
	ordinal, file, line, column uint32
}

func newIDCheck(space *scratch.Space) *idCheck {
	key := func(use *idUse) uint64 { return use.high*31 + use.low } // any order will do that brings equal ids together
	return &idCheck{sorter: scratch.NewKeyedSorter(space, key, func(a, b *idUse) int {
		return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.ordinal, b.ordinal))
	})}
}

func (c *idCheck) close() { c.sorter.Close() }

func (c *idCheck) add(b *Block) error {
	if len(c.files) == 0 || c.files[len(c.files)-1] != b.chunk.File {
		c.files = append(c.files, b.chunk.File)
	}
	for i := range b.Cases {
		id, at := &b.Cases[i].ID, &b.chunk.Records[i]
		c.sorter.Add(idUse{
			binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:]),
			uint32(b.First + i), uint32(len(c.files) - 1), uint32(at.Line), uint32(at.Column),
		})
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
	earlier := c.place(first).String()
	if first.file == again.file {
		earlier = c.place(first).Position()
	}
	return &feed.Error{
		Place: c.place(again),
		Err:   fault.Invalid.Errorf("the id is repeated: the case at %s has it too", earlier).WithHint("give each case an id of its own"),
	}
}

func (c *idCheck) place(use idUse) feed.Place {
	return feed.Place{File: c.files[use.file], Line: int(use.line), Column: int(use.column)}
}
