package datasetformat

import (
	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// IndexBuilder builds an ordinal index from its leaves, in order. It keeps one
// open page a level, and puts every page before its parent.
type IndexBuilder struct {
	kind   IndexKind
	limits ref.Limits
	put    Put
	levels []*indexLevel
}

// indexLevel holds its latest page back, since a level's only page is the root and has no parent.
type indexLevel struct {
	pager  Pager
	pages  int
	latest Entry
}

// NewIndexBuilder returns a builder that hands its pages to put.
func NewIndexBuilder(kind IndexKind, limits ref.Limits, put Put) *IndexBuilder {
	return &IndexBuilder{kind: kind, limits: limits, put: put}
}

// Add lists the next leaf.
func (b *IndexBuilder) Add(covered Range, leaf ref.Ref) error {
	return b.add(0, Entry{Object: leaf, Start: covered.Start, End: covered.End})
}

func (b *IndexBuilder) add(level int, entry Entry) error {
	if level == b.limits.IndexHeight {
		return fault.Invalid.Errorf("the index needs more than its %d levels of %d entries and %d bytes a page",
			b.limits.IndexHeight, b.limits.PageEntries, b.limits.PageBytes)
	}
	if level == len(b.levels) {
		emit := func(covered Range, entries []byte) error { return b.emit(level, covered, entries) }
		b.levels = append(b.levels, &indexLevel{pager: Pager{Limits: b.limits, Emit: emit}})
	}
	return b.levels[level].pager.Add(entry.Range(), canon.MustMarshal(entry))
}

func (b *IndexBuilder) emit(level int, covered Range, entries []byte) error {
	reference, err := b.put(Slot{KindIndex, level, covered}, ref.OrdinalIndex, encodeIndexPage(b.kind, level, covered, entries))
	if err != nil {
		return err
	}
	l := b.levels[level]
	previous := l.latest
	l.pages, l.latest = l.pages+1, Entry{Object: reference, Start: covered.Start, End: covered.End}
	if l.pages == 1 {
		return nil
	}
	return b.add(level+1, previous)
}

// Finish puts the open pages and returns the root. At least one leaf must have been added.
func (b *IndexBuilder) Finish() (Descriptor, error) {
	for level := 0; ; level++ {
		l := b.levels[level]
		if err := l.pager.Flush(); err != nil {
			return Descriptor{}, err
		}
		if l.pages == 1 {
			return Descriptor{level, l.latest}, nil
		}
		if err := b.add(level+1, l.latest); err != nil {
			return Descriptor{}, err
		}
	}
}
