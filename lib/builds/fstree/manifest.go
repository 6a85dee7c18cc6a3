package fstree

import (
	"crypto/sha256"
	"slices"
	"strings"

	"bobr/lib/builds/object"
)

// Manifest is all entries of an fs-tree, in byte order of their paths.
type Manifest []Entry

// Collect gathers a stream, such as Scan's, appending to m.
func Collect(m Manifest, entries Entries) (Manifest, error) {
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		m = append(m, e)
	}
	return m, nil
}

// Sort puts entries that were gathered in any order into manifest order.
func (m Manifest) Sort() {
	slices.SortFunc(m, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
}

// All streams the entries.
func (m Manifest) All() Entries {
	return func(yield func(Entry, error) bool) {
		for _, e := range m {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// Hash is the fs-tree's object hash. It fails if the entries make no valid manifest.
func (m Manifest) Hash() (object.Hash, error) {
	sum := sha256.New()
	if err := Write(sum, m.All()); err != nil {
		return object.Hash{}, err
	}
	return object.Hash(sum.Sum(nil)), nil
}

// Find returns the entry at path.
func (m Manifest) Find(path string) (Entry, bool) {
	if i, found := slices.BinarySearchFunc(m, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) }); found {
		return m[i], true
	}
	return Entry{}, false
}
