package store

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
)

// The ref index leads from an object to its refs without a listing of all refs. It is
// a set of extended attributes on the object's record: one for each name that has
// pointed at the object, whose value is what its history ref adds to that name, if it has one.
// The names are short so that they fit in the inode. They are only hints: each is
// checked against the link, and collection never relies on them.
const (
	// indexedAttr says that no name is missing. It is set when the record is made.
	indexedAttr = "user.refs"
	maxAttrList = 64 << 10
)

func refAttr(area Area, name string) string {
	if area == FsTreeRefs {
		return "user.tree." + name
	}
	return "user.ref." + name
}

func markIndexed(record string) { _ = unix.Setxattr(record, indexedAttr, nil, 0) }

// indexRef is called before a ref is pointed at an object.
func (s *Store) indexRef(hash object.Hash, area Area, name string) {
	err := unix.Setxattr(s.RecordPath(hash), refAttr(area, name), nil, unix.XATTR_CREATE)
	if err != nil && !errors.Is(err, unix.EEXIST) {
		_ = unix.Removexattr(s.RecordPath(hash), indexedAttr)
	}
}

// indexedRefs returns the names that may point at an object; ok is false if there may be others.
func (s *Store) indexedRefs(hash object.Hash, area Area) (names []string, ok bool) {
	list := make([]byte, maxAttrList)
	n, err := unix.Listxattr(s.RecordPath(hash), list)
	if err != nil {
		return nil, false
	}
	attrs := strings.Split(string(list[:n]), "\x00")
	for _, attr := range attrs {
		if name, found := strings.CutPrefix(attr, refAttr(area, "")); found && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, slices.Contains(attrs, indexedAttr)
}

func (s *Store) indexHistory(hash object.Hash, area Area, name, suffix string) {
	_ = unix.Setxattr(s.RecordPath(hash), refAttr(area, name), []byte(suffix), 0)
}

// inHistory reports whether the object is known to have a history ref under that name.
func (s *Store) inHistory(hash object.Hash, area Area, name string) bool {
	suffix := make([]byte, 64)
	n, err := unix.Getxattr(s.RecordPath(hash), refAttr(area, name), suffix)
	return err == nil && n > 0 && s.pointsAt(area, name+string(suffix[:n]), hash)
}

func (s *Store) pointsAt(area Area, name string, hash object.Hash) bool {
	target, ok, _ := s.ReadLink(area, name)
	return ok && target == hash
}
