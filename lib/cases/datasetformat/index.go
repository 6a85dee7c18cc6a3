package datasetformat

import (
	"slices"

	"bobr/lib/blob/ref"
	"bobr/lib/canon"
)

// IndexKind says what an ordinal index lists.
type IndexKind string

// The kinds of index.
const (
	DatasetBatches IndexKind = "dataset-batches" // ranges count cases
	RunChunks      IndexKind = "run-chunks"      // ranges count chunks
)

func (k IndexKind) leaf() ref.Schema {
	if k == RunChunks {
		return ref.RunChunks
	}
	return ref.CaseBatch
}

// Entry is an object and the ordinals that it covers.
type Entry struct {
	Object ref.Ref `json:"object"`
	End    int     `json:"range_end"`
	Start  int     `json:"range_start"`
}

// Range returns the ordinals that the entry covers.
func (e Entry) Range() Range { return Range{e.Start, e.End} }

// Descriptor points at an index page. Level 0 lists leaves.
type Descriptor struct {
	Level int `json:"level"`
	Entry
}

// Check requires that d, found in parent, is an index of the ordinals from 0 to count.
func (d Descriptor) Check(parent ref.Ref, count int, limits ref.Limits) error {
	if d.Range() != (Range{0, count}) || !d.Range().Valid() {
		return Damaged(parent, "its index covers %v, not 0-%d", d.Range(), count)
	}
	if d.Level < 0 || d.Level >= limits.IndexHeight {
		return Damaged(parent, "its index has level %d, but index_height is %d", d.Level, limits.IndexHeight)
	}
	return CheckLink(parent, d.Object, ref.OrdinalIndex, limits)
}

// CheckLink requires that a reference found in parent has that schema, the same owner and an allowed size.
func CheckLink(parent, child ref.Ref, schema ref.Schema, limits ref.Limits) error {
	if child.Schema != schema || child.Alias != parent.Alias {
		return Damaged(parent, "it refers to %v, which is not a %s of the same storage", child, schema)
	}
	if err := child.Check(limits); err != nil {
		return Damaged(parent, "%v", err)
	}
	return nil
}

// IndexPage is one node of an ordinal index.
type IndexPage struct {
	Entries    []Entry
	Kind       IndexKind
	Level      int
	End, Start int

	ref ref.Ref
}

// indexDocument is a page as it is stored. A Pager holds the entries as text already.
type indexDocument[Entries any] struct {
	Entries Entries    `json:"entries"`
	Kind    IndexKind  `json:"kind"`
	Level   int        `json:"level"`
	End     int        `json:"range_end"`
	Start   int        `json:"range_start"`
	Schema  ref.Schema `json:"schema"`
}

func encodeIndexPage(kind IndexKind, level int, covered Range, entries []byte) []byte {
	list := slices.Concat([]byte("["), entries, []byte("]"))
	return canon.MustMarshal(indexDocument[canon.Value]{list, kind, level, covered.End, covered.Start, ref.OrdinalIndex})
}

// DecodeIndexPage accepts only the canonical text of exactly a page's members.
func DecodeIndexPage(object *ref.Verified) (*IndexPage, error) {
	var page indexDocument[[]Entry]
	if err := Decode(object, ref.OrdinalIndex, &page); err != nil {
		return nil, err
	}
	if page.Kind != DatasetBatches && page.Kind != RunChunks {
		return nil, notCanonical(object.Ref(), ref.OrdinalIndex)
	}
	return &IndexPage{page.Entries, page.Kind, page.Level, page.End, page.Start, object.Ref()}, nil
}

func notCanonical(reference ref.Ref, schema ref.Schema) error {
	return Damaged(reference, "it is not the canonical JSON of exactly the members of %s", schema)
}

// Validate checks the page against the descriptor that led to it.
func (p *IndexPage) Validate(kind IndexKind, from Descriptor, limits ref.Limits) error {
	switch covered := (Range{p.Start, p.End}); {
	case p.ref != from.Object || p.Kind != kind || p.Level != from.Level || covered != from.Range():
		return Damaged(p.ref, "it is level %d of %s %v, but its parent lists level %d of %s %v",
			p.Level, p.Kind, covered, from.Level, kind, from.Range())
	case p.Level < 0 || p.Level >= limits.IndexHeight:
		return Damaged(p.ref, "its level is %d, but index_height is %d", p.Level, limits.IndexHeight)
	case len(p.Entries) == 0 || len(p.Entries) > limits.PageEntries:
		return Damaged(p.ref, "it has %d entries, not 1 to %d", len(p.Entries), limits.PageEntries)
	}
	schema, next := ref.OrdinalIndex, p.Start
	if p.Level == 0 {
		schema = kind.leaf()
	}
	for _, entry := range p.Entries {
		if entry.Start != next || !entry.Range().Valid() {
			return Damaged(p.ref, "the entry %v does not continue from %d", entry.Range(), next)
		}
		if err := CheckLink(p.ref, entry.Object, schema, limits); err != nil {
			return err
		}
		next = entry.End
	}
	if next != p.End {
		return Damaged(p.ref, "its entries end at %d, not %d", next, p.End)
	}
	return nil
}
