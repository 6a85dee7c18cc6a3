package store

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Build returns the candidate that a builder's build key maps to; its content
// may be gone. A mapping to the key itself is a Source's, and so a miss.
func (s *Store) Build(key object.BuildKey) (hash object.Hash, ok bool, err error) {
	hash, ok, err = s.ReadLink(Builds, key.String())
	return hash, ok && hash != object.Hash(key), err
}

// Reuse returns the candidate that a reuse key maps to.
func (s *Store) Reuse(key object.ReuseKey) (hash object.Hash, ok bool, err error) {
	return s.ReadLink(Reuses, key.String())
}

// ReadLink returns the hash that a mapping or ref names, without following it.
func (s *Store) ReadLink(area Area, name string) (hash object.Hash, ok bool, err error) {
	path := s.In(area, name)
	text, err := s.linkAt(path)
	if errors.Is(err, fs.ErrNotExist) {
		return hash, false, nil
	} else if err != nil && !errors.Is(err, unix.EINVAL) {
		return hash, false, err
	}
	into := Objects
	if area == FsTreeRefs {
		into = FsTrees
	}
	if hash, ok := ParseLink(into, text); ok {
		return hash, true, nil
	}
	return hash, false, fault.Corrupt.Errorf("%q is not a link to an entry of %s", path, into).WithHint(repairHint)
}

// LinkText is the text of a link to an entry of an area.
func LinkText(into Area, hash object.Hash) string { return "../" + string(into) + "/" + hash.String() }

// ParseLink is the reverse of LinkText.
func ParseLink(into Area, text string) (object.Hash, bool) {
	digits, prefixed := strings.CutPrefix(text, "../"+string(into)+"/")
	if !prefixed {
		return object.Hash{}, false
	}
	return object.Decode[object.Hash](digits)
}

// linkAt reads a link, or the one that is queued to take its place.
func (s *Store) linkAt(path string) (string, error) {
	s.commits.mu.Lock()
	text, queued := s.commits.links[path]
	s.commits.mu.Unlock()
	if queued {
		return text, nil
	}
	return disk.At(path).Readlink()
}

// IsTemporary reports whether an entry of an area is one that readers skip.
// In the areas of refs only our own temporary names are: a ref may start with a dot.
func IsTemporary(area Area, name string) bool {
	if area == ObjectRefs || area == FsTreeRefs || area == KeptNames {
		return strings.HasPrefix(name, ".") && CheckName(name) != nil
	}
	return strings.HasPrefix(name, ".")
}

// AllNames lists a directory of the store in byte order, temporary entries too. An absent one is empty.
func (s *Store) AllNames(area Area) ([]string, error) {
	dir, err := os.Open(s.AreaDir(area))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Names is AllNames without temporary entries.
func (s *Store) Names(area Area) ([]string, error) {
	names, err := s.AllNames(area)
	return slices.DeleteFunc(names, func(name string) bool { return IsTemporary(area, name) }), err
}

// Hashes lists, in order, the entries of Objects, FsTrees, Kept or Cached.
func (s *Store) Hashes(area Area) ([]object.Hash, error) {
	names, err := s.AllNames(area)
	hashes := make([]object.Hash, 0, len(names))
	for _, name := range names {
		if hash, ok := object.Decode[object.Hash](name); ok {
			hashes = append(hashes, hash)
		}
	}
	return hashes, err
}

// Link is a mapping or a ref.
type Link struct {
	Name    string // a key, or a ref name
	Hash    object.Hash
	History bool // an earlier target of another ref
}

// Links lists, in order, the links of Builds, Reuses, ObjectRefs or FsTreeRefs.
// A malformed one is a fault.Corrupt.
func (s *Store) Links(area Area) ([]Link, error) {
	names, err := s.Names(area)
	if err != nil {
		return nil, err
	}
	links := make([]Link, 0, len(names))
	for _, name := range names {
		hash, ok, err := s.ReadLink(area, name)
		if err != nil {
			return nil, err
		}
		if ok {
			base, stamped := HistoryBase(name)
			if stamped {
				_, stamped = slices.BinarySearch(names, base)
			}
			links = append(links, Link{name, hash, stamped})
		}
	}
	return links, nil
}
