package diff

import (
	"cmp"
	"context"
	"iter"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/dataset/pipeline"
	"bobr/lib/cases/input/convert"
	"bobr/lib/cases/scratch"
)

// unpaired holds the entries of the old dataset and of the new, sorted for one pass.
type unpaired [2]*scratch.Sorter[entry]

func (c *comparison) newUnpaired(pass int) unpaired {
	key := func(e *entry) uint64 { return e.keys[min(pass, passes-1)] }
	tie := func(a, b *entry) int { return cmp.Compare(a.ordinal, b.ordinal) }
	return unpaired{scratch.NewKeyedSorter(c.Scratch, key, tie), scratch.NewKeyedSorter(c.Scratch, key, tie)}
}

func (u unpaired) err() error { return cmp.Or(u[0].Err(), u[1].Err()) }

func (u unpaired) close() {
	u[0].Close()
	u[1].Close()
}

// pairCases fills c.pairs, and puts the cases that find no partner in c.changes.
func (c *comparison) pairCases(ctx context.Context, older, newer pipeline.Stream) error {
	left := c.newUnpaired(0)
	defer func() { left.close() }()
	for side, cases := range []pipeline.Stream{older, newer} {
		if err := c.load(ctx, cases, left[side]); err != nil {
			return err
		}
	}
	for pass := range passes {
		next := c.newUnpaired(pass + 1)
		c.join(pass, left, next)
		err := cmp.Or(left.err(), context.Cause(ctx))
		left.close()
		if err != nil {
			next.close()
			return err
		}
		left = next
	}
	for e := range left[0].Sorted() {
		c.changes.Add(pair{oldID: e.id, old: e.ordinal, new: none})
	}
	for e := range left[1].Sorted() {
		c.changes.Add(pair{newID: e.id, old: none, new: e.ordinal})
	}
	return left.err()
}

func (c *comparison) load(ctx context.Context, cases pipeline.Stream, into *scratch.Sorter[entry]) error {
	d := describer{comparison: c, ids: convert.NewIDs(cases.Fields.ID)}
	if c.Key != "" {
		d.key = convert.NewSelector(c.Key)
	}
	ordinal := 0
	return cases.Each(ctx, func(b *dataset.Block) error {
		for i := range b.Cases {
			e, err := d.describe(&b.Cases[i], ordinal)
			if err != nil {
				return err
			}
			into.Add(e)
			ordinal++
		}
		c.longest = max(c.longest, ordinal)
		return into.Err()
	})
}

// join pairs entries with equal keys, in their order, and leaves the others to next.
func (c *comparison) join(pass int, left, next unpaired) {
	pull, stop := iter.Pull(left[1].Sorted())
	defer stop()
	newer, more := pull()
	for older := range left[0].Sorted() {
		key := older.keys[pass]
		for ; more && newer.keys[pass] < key; newer, more = pull() {
			next[1].Add(newer)
		}
		if !more || key == 0 || newer.keys[pass] != key {
			next[0].Add(older)
			continue
		}
		c.pairs.Add(c.pairOf(&older, &newer))
		newer, more = pull()
	}
	for ; more; newer, more = pull() {
		next[1].Add(newer)
	}
}

// findMoves adds to c.changes the pairs that changed, and the fewest whose moving explains
// the new order: those outside a longest increasing subsequence.
func (c *comparison) findMoves() error {
	backwards := scratch.NewKeyedSorter(c.Scratch, func(p *pair) uint64 { return ^uint64(p.old) }, nil)
	defer backwards.Close()
	tails := newRanks(c.longest) // for each length, the least new ordinal that ends a subsequence of it
	for p := range c.pairs.Sorted() {
		level := tails.below(p.new)
		if level < tails.size {
			tails.toggle(tails.at(level))
		}
		tails.toggle(p.new)
		p.level = level + 1
		backwards.Add(p)
	}
	// Going back, the first pair at each level is the one that the pair above it extended.
	want := tails.size
	for p := range backwards.Sorted() {
		inOrder := p.level == want
		if inOrder {
			want--
		}
		if inOrder && !p.changed {
			c.summary.Unchanged++
		} else {
			c.changes.Add(p)
		}
	}
	return cmp.Or(c.pairs.Err(), backwards.Err())
}
