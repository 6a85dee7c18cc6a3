// Package datasetformat encodes, decodes and validates the stored objects of a
// dataset, and the ordinal index that run plans share. It does no I/O, and
// decodes only verified bytes.
package datasetformat

import (
	"fmt"
	"math"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

// Range is the ordinals from Start up to but not including End.
type Range struct{ Start, End int }

// Len is the number of ordinals in r.
func (r Range) Len() int { return r.End - r.Start }

// Overlaps reports whether the ranges share an ordinal.
func (r Range) Overlaps(other Range) bool { return max(r.Start, other.Start) < min(r.End, other.End) }

// Contains reports whether ordinal lies in r.
func (r Range) Contains(ordinal int) bool { return r.Start <= ordinal && ordinal < r.End }

// Valid reports whether r is not empty and fits the format's 32-bit counters.
func (r Range) Valid() bool { return 0 <= r.Start && r.Start < r.End && r.End <= math.MaxInt32 }

func (r Range) String() string { return fmt.Sprintf("%d-%d", r.Start, r.End) }

// Kind is the part that an object plays in an upload or a plan.
type Kind string

// The kinds of a dataset's objects. Plans have indexes and manifests too.
const (
	KindSource   Kind = "source"
	KindBatch    Kind = "batch"
	KindIndex    Kind = "index"
	KindManifest Kind = "manifest"
)

// Slot is a place in an upload or a plan. It holds one object, for good.
type Slot struct {
	Kind  Kind
	Level int // 0 except for index pages
	Range
}

// Home is where the objects of one upload or plan go.
type Home struct {
	Alias  string
	Prefix string // such as "uploads/<id>"
}

// Ref returns the reference of content in a slot. Its key depends on nothing
// else, so a resumed publication makes the same keys again.
func (h Home) Ref(slot Slot, schema ref.Schema, digest ref.Digest, size int) ref.Ref {
	key := fmt.Sprintf("%s/%s/%d/%v/%v", h.Prefix, slot.Kind, slot.Level, slot.Range, digest)
	return ref.Ref{Alias: h.Alias, Key: key, Schema: schema, Digest: digest, Size: int64(size)}
}

// Put gives content a slot and returns its reference. It owns data from then on.
type Put func(slot Slot, schema ref.Schema, data []byte) (ref.Ref, error)

// Damaged reports an object that matches its digest but breaks the format.
// The reason must quote no case.
func Damaged(reference ref.Ref, reason string, args ...any) error {
	return fault.Corrupt.Errorf("%v is not valid: %w", reference, fmt.Errorf(reason, args...)).
		WithHint("upload the dataset again")
}
