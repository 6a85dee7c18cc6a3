package store

import (
	"slices"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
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

var refAreas = []struct {
	area  Area
	label string
}{{ObjectRefs, RefRoot}, {FsTreeRefs, FsTreeRoot}}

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
	for _, refs := range refAreas {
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

// RootsOf is Roots for some objects, and may leave out the others. Where their records
// have a ref index, it reads only their own refs.
func (s *Store) RootsOf(hashes ...object.Hash) (Roots, error) {
	roots := Roots{}
	for _, hash := range hashes {
		var found []string
		if kept, err := s.holds(s.In(Kept, hash.String())); err != nil {
			return nil, err
		} else if kept {
			found = append(found, KeptRoot)
		}
		for _, refs := range refAreas {
			names, complete := s.indexedRefs(hash, refs.area)
			if !complete {
				return s.Roots()
			}
			for _, name := range names {
				if s.pointsAt(refs.area, name, hash) && !s.isHistory(refs.area, name) {
					found = append(found, refs.label+name)
				}
			}
		}
		roots[hash] = found
	}
	return roots, nil
}

func (s *Store) isHistory(area Area, name string) bool {
	base, stamped := HistoryBase(name)
	held, _ := s.holds(s.In(area, base))
	return stamped && held
}

// Release lets collection remove kept objects again, and takes back the names
// they were kept under. The refs that builds gave them stay.
func (s *Store) Release(hashes ...object.Hash) error {
	released := map[object.Hash]bool{}
	for _, hash := range hashes {
		if held, err := s.holds(s.In(Kept, hash.String())); err != nil {
			return err
		} else if !held {
			return fault.Missing.Errorf("object %s is not kept", hash).WithHint("bobr-store ls --kept lists those that are")
		}
		released[hash] = true
	}
	names, err := s.Links(KeptNames)
	names = slices.DeleteFunc(names, func(name Link) bool { return !released[name.Hash] })
	for _, area := range []Area{FsTreeRefs, ObjectRefs, KeptNames} {
		if err == nil && len(names) > 0 {
			err = s.dropRefs(area, names)
		}
	}
	for i := 0; err == nil && i < len(hashes); i++ {
		err = disk.RemoveAll(s.In(Kept, hashes[i].String()))
	}
	if err != nil {
		return err
	}
	return durable.Flush(s.AreaDir(Kept))
}

// dropRefs removes refs with their history, but not those that have been pointed elsewhere.
func (s *Store) dropRefs(area Area, refs []Link) error {
	dropped := map[string]bool{}
	for _, ref := range refs {
		dropped[ref.Name] = s.pointsAt(area, ref.Name, ref.Hash)
	}
	names, err := s.Names(area)
	for _, name := range slices.Backward(names) { // history first
		if base, stamped := HistoryBase(name); err == nil && (dropped[name] || (stamped && dropped[base] && area != KeptNames)) {
			err = disk.RemoveAll(s.In(area, name))
		}
	}
	return err
}
