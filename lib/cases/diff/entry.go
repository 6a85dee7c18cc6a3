package diff

import (
	"hash/maphash"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/convert"
	"bobr/lib/fault"
)

// The passes, from the surest sign that two cases are one to the weakest.
const (
	byContentAndName      = iota
	byContentAndNeighbour // tells equal cases apart, so that removing one moves no other
	byContent
	byName
	byInput
	byPosition
	passes
)

var fieldNames = [...]string{"input", "expected", "context", "metadata", "tags", "task_type", "case_group", "id"}

const idField = len(fieldNames) - 1

// An entry is what a comparison keeps of a case. Keys only propose pairs, so short ones
// will do; whether a case changed is decided by its whole hash.
type entry struct {
	keys    [passes]uint64 // 0 for a pass in which the case takes no part
	hash    dataset.CaseHash
	id      uuid.UUID
	fields  [idField]uint32
	ordinal int32
	named   bool // it has an id that the other dataset would share, were it the same case
}

// A describer makes the entries of one dataset, in order.
type describer struct {
	*comparison
	ids      *convert.IDs
	key      *convert.Selector
	previous uint64 // the content of the case before
}

func (d *describer) describe(c *dataset.Case, ordinal int) (entry, error) {
	e := entry{hash: c.Hash, id: c.ID, ordinal: int32(ordinal)}
	for i, v := range [...]canon.Value{c.Input, c.Expected, c.Context, c.Metadata, c.Tags, c.TaskType, c.Group} {
		e.fields[i] = d.fieldHash(fieldNames[i], v)
	}
	content := maphash.Bytes(d.seed, c.Hash[:])
	name, err := d.name(c, ordinal)
	if name != nil {
		e.keys[byName] = maphash.Bytes(d.seed, name) | 1
		e.keys[byContentAndName] = maphash.Comparable(d.seed, [2]uint64{content, e.keys[byName]}) | 1
		e.named = c.SourceID != nil || d.sameIDs
	}
	if d.key != nil {
		return e, err
	}
	e.keys[byContentAndNeighbour] = maphash.Comparable(d.seed, [2]uint64{content, d.previous}) | 1
	e.keys[byContent], d.previous = content|1, content
	if !e.named {
		e.keys[byInput] = maphash.Bytes(d.seed, c.Input) | 1
	}
	if name == nil {
		e.keys[byPosition] = uint64(ordinal) + 1
	}
	return e, nil
}

// name returns what identifies a case from version to version. An id that was derived
// from a position does not: it shifts with every insertion.
func (d *describer) name(c *dataset.Case, ordinal int) ([]byte, error) {
	switch {
	case d.key != nil:
		for _, within := range [...]canon.Value{c.Source, c.Metadata, c.Input, c.Context} {
			if v := d.key.In(within); v != nil {
				return v, nil
			}
		}
		return nil, fault.Invalid.Errorf("case %d has no field %q", ordinal, d.Key).
			WithHint("--key takes a member of the case, of its metadata, input or context, or a JSON Pointer into the case")
	case c.SourceID != nil:
		return c.SourceID, nil
	case c.ID == d.ids.Derive(nil, ordinal):
		return nil, nil
	}
	return c.ID[:], nil
}

// fieldHash gives equal results where the case's hash sees no difference.
func (d *describer) fieldHash(name string, v canon.Value) (sum uint32) {
	switch {
	case name == "tags":
		for _, tag := range v.Elements() {
			sum += uint32(maphash.Bytes(d.seed, tag))
		}
		return sum
	case v == nil, v.Kind() == canon.Null, name == "metadata" && string(v) == "{}":
		return 0
	}
	return uint32(maphash.Bytes(d.seed, v))
}

func (c *comparison) pairOf(older, newer *entry) pair {
	p := pair{oldID: older.id, newID: newer.id, old: older.ordinal, new: newer.ordinal, changed: older.hash != newer.hash}
	for i := range older.fields {
		if older.fields[i] != newer.fields[i] {
			p.fields |= 1 << i
		}
	}
	if older.named && newer.named && older.keys[byName] != newer.keys[byName] {
		p.fields, p.changed = p.fields|1<<idField, true
	}
	return p
}
