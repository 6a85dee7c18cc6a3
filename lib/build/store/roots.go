package store

import (
	"errors"
	"slices"

	"bobr/lib/build/disk"
	"bobr/lib/build/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// Roots says what keeps each object that is kept: "keep", "ref:NAME" or "fs-tree-ref:NAME".
type Roots map[object.Hash][]string

// The sorts of root; a name follows those with a colon.
const (
	KeptRoot   = "keep"
	RefRoot    = "ref:"
	FsTreeRoot = "fs-tree-ref:"
)

// IsKept reports whether an object must never be removed, as opposed to merely being referred to.
func (r Roots) IsKept(hash object.Hash) bool { return slices.Contains(r[hash], KeptRoot) }

// Roots reads the kept objects and the current refs. One that is malformed is a fault.Corrupt.
func (s *Store) Roots() (Roots, error) {
	roots := Roots{}
	kept, err := s.Hashes(Kept)
	if err != nil {
		return nil, err
	}
	for _, hash := range kept {
		roots[hash] = []string{KeptRoot}
	}
	for _, refs := range []struct {
		area  Area
		label string
	}{{ObjectRefs, RefRoot}, {FsTreeRefs, FsTreeRoot}} {
		links, err := s.Links(refs.area)
		if err != nil {
			return nil, err
		}
		for _, link := range links {
			if !link.History {
				roots[link.Hash] = append(roots[link.Hash], refs.label+link.Name)
			}
		}
	}
	return roots, nil
}

// Release lets collection remove a kept object again, and takes back the names
// it was kept under. The refs that builds gave it stay.
func (s *Store) Release(hash object.Hash) error {
	kept := s.In(Kept, hash.String())
	if held, err := s.holds(kept); err != nil {
		return err
	} else if !held {
		return fault.Missing.Errorf("object %s is not kept", hash).WithHint("bobr-store ls --kept lists those that are")
	}
	names, err := s.Links(KeptNames)
	for _, name := range names {
		if err == nil && name.Hash == hash {
			err = errors.Join(s.dropRef(ObjectRefs, name), s.dropRef(FsTreeRefs, name), disk.RemoveAll(s.In(KeptNames, name.Name)))
		}
	}
	if err == nil {
		err = disk.RemoveAll(kept)
	}
	if err != nil {
		return err
	}
	return durable.Flush(s.AreaDir(Kept))
}

// dropRef removes a ref and its history, unless it has been pointed elsewhere.
func (s *Store) dropRef(area Area, ref Link) error {
	if hash, _, err := s.ReadLink(area, ref.Name); err != nil || hash != ref.Hash {
		return err
	}
	names, err := s.Names(area)
	for _, name := range slices.Backward(names) { // history first
		if base, stamped := HistoryBase(name); err == nil && (name == ref.Name || (stamped && base == ref.Name)) {
			err = disk.RemoveAll(s.In(area, name))
		}
	}
	return err
}
