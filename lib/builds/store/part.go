package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// minPrefix is the fewest digits that may stand for a hash.
const minPrefix = 4

// Part is an object, or something inside one.
type Part struct {
	Hash  object.Hash
	Inner string // a clean relative path; "" for the whole object
}

func (p Part) String() string { return strings.TrimSuffix(p.Hash.String()+"/"+p.Inner, "/") }

// Resolve reads what users type: a hash, a ref name or a unique prefix of a
// hash, tried in that order, and then optionally /inner/path.
func (s *Store) Resolve(text string) (Part, error) {
	head, rest, _ := strings.Cut(text, "/")
	names, err := object.SplitPath(strings.TrimLeft(rest, "/"))
	if err != nil {
		return Part{}, err
	}
	hash, err := s.resolveObject(head)
	return Part{hash, strings.Join(names, "/")}, err
}

func (s *Store) resolveObject(text string) (object.Hash, error) {
	if hash, ok := object.Decode[object.Hash](text); ok {
		return hash, nil
	}
	name := text
	if base, stamped := HistoryBase(text); stamped {
		name = base
	}
	if err := CheckName(name); err != nil {
		return object.Hash{}, fault.Invalid.Errorf("%.250q is neither a hash nor a ref name", text).
			WithHint("bobr-store ls --refs lists the names")
	}
	for _, area := range []Area{ObjectRefs, FsTreeRefs, KeptNames} {
		if hash, ok, err := s.ReadLink(area, text); ok || err != nil {
			return hash, err
		}
	}
	return s.resolvePrefix(text)
}

func (s *Store) resolvePrefix(prefix string) (object.Hash, error) {
	var matches []string
	if len(prefix) >= minPrefix && strings.Trim(prefix, "0123456789abcdef") == "" {
		names, err := s.Names(Objects)
		if err != nil {
			return object.Hash{}, err
		}
		matches = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	}
	switch len(matches) {
	case 0:
		return object.Hash{}, fault.Missing.Errorf("no ref or object is called %q in the store %q", prefix, s.dir).
			WithHint("bobr-store ls --refs lists the names; a hash needs at least %d digits", minPrefix)
	case 1:
		return object.Parse[object.Hash](matches[0])
	default:
		return object.Hash{}, fault.Invalid.Errorf("%q begins %d hashes, among them %s and %s",
			prefix, len(matches), matches[0], matches[1]).WithHint("give more digits")
	}
}

// Visit calls use with a part of an ordinary object, ready to be walked.
func (s *Store) Visit(ctx context.Context, part Part, use func(disk.Entry) error) error {
	path, err := s.Path(part.Hash)
	if err != nil {
		return err
	}
	found := false
	err = disk.At(path).Descend(part.Inner, func(at disk.Place) error {
		e, err := disk.Walk(ctx, at)
		if err != nil {
			return err
		}
		found = true
		return use(e)
	})
	if !found && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)) {
		return part.absent()
	}
	return err
}

// Subtree returns a part of an fs-tree: its own entry, then all below it.
func (s *Store) Subtree(part Part) (fstree.Manifest, error) {
	var entries fstree.Manifest
	below := part.Inner + "/"
	for e, err := range s.Entries(part.Hash) {
		if err != nil {
			return nil, err
		}
		if part.Inner == "" || e.Path == part.Inner || strings.HasPrefix(e.Path, below) {
			entries = append(entries, e)
		}
	}
	if len(entries) == 0 {
		return nil, part.absent()
	}
	return entries, nil
}

func (p Part) absent() error {
	return fault.Missing.Errorf("object %s has no %q", p.Hash, p.Inner).
		WithHint("bobr-store ls %s lists what it holds; symlinks are not followed", p.Hash)
}
