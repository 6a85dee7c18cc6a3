package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
)

// This file tells the directories and files that bobr put somewhere from the user's own.

// restoredMark is an extended attribute on each directory that bobr put in place.
const restoredMark = "user.bobr.restored"

// mark is that attribute's value. Those of 0.1.0 have only the identity.
type mark struct {
	// identity is the inode number and the name, so that neither a copy of the
	// directory is bobr's, nor one that the user has made their own by renaming it.
	identity string
	names    string // a digest of the paths in it
	source   Part   // where the store has the same paths, if it does
}

func (m mark) encode() []byte {
	return []byte(strings.Join([]string{m.identity, m.names, m.source.Hash.String(), m.source.Inner}, "\x00"))
}

func readMark(dir string) (m mark, err error) {
	value := make([]byte, 2*unix.PathMax)
	n, err := unix.Lgetxattr(dir, restoredMark, value)
	if err != nil {
		return m, err
	}
	fields := strings.Split(string(value[:n]), "\x00")
	m.identity = fields[0]
	if len(fields) == 4 {
		m.names, m.source.Inner = fields[1], fields[3]
		m.source.Hash, _ = object.Decode[object.Hash](fields[2])
	}
	return m, nil
}

func identityOf(path string, inode uint64) string { return fmt.Sprint(inode, "/", filepath.Base(path)) }

// pathsIn lists all that a directory holds, in order. It passes over what another process removes meanwhile.
func pathsIn(ctx context.Context, dir string) (paths []string, err error) {
	var mu sync.Mutex
	var visit func(disk.Entry) error
	visit = func(e disk.Entry) error {
		if name := e.Rel(); name != "" {
			mu.Lock()
			paths = append(paths, name)
			mu.Unlock()
		}
		if e.Kind != object.Dir {
			return nil
		}
		return disk.IgnoreAbsent(e.EachChild(visit))
	}
	root, err := disk.Walk(ctx, disk.At(dir))
	if err == nil {
		err = visit(root)
	}
	slices.Sort(paths)
	return paths, disk.IgnoreAbsent(err)
}

func digestOf(paths []string) string {
	return object.Digest(sha256.Sum256([]byte(strings.Join(paths, "\x00")))).String()
}

// MarkRestored notes that bobr put the directory at path there, with all that it now holds.
// The source is the same directory in the store, or zero.
func MarkRestored(ctx context.Context, path string, source Part) error {
	return markRestored(ctx, path, path, source)
}

// markRestored marks the directory at temp, which is to become path. It fails only for a full or
// faulty disk: unmarked there, the directory would pass for the user's ever after.
func markRestored(ctx context.Context, temp, path string, source Part) error {
	stat, err := disk.At(temp).Stat()
	if err != nil {
		return err
	}
	paths, err := pathsIn(ctx, temp)
	if err != nil {
		return err
	}
	if stat.Mode&0o200 == 0 && unix.Chmod(temp, stat.Mode|0o200) == nil { // a mark takes the right to write
		defer unix.Chmod(temp, stat.Mode) //nolint:errcheck // the same call has just worked
	}
	err = unix.Lsetxattr(temp, restoredMark, mark{identityOf(path, stat.Ino), digestOf(paths), source}.encode(), 0)
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return &fs.PathError{Op: "mark", Path: path, Err: err}
	}
	return nil
}

// foreignPath returns a path in a directory that bobr may not have put there, or "" if there is none.
// If another process replaces the directory meanwhile, it looks again.
func (s *Store) foreignPath(ctx context.Context, dir string, earlier Part) (string, error) {
	const maxLooks = 100
	for looks := 1; ; looks++ {
		before, err := disk.At(dir).Stat()
		if err != nil {
			return "", disk.IgnoreAbsent(err)
		}
		foreign, err := s.foreignPathIn(ctx, dir, before, earlier)
		after, _ := disk.At(dir).Stat()
		if foreign == "" || after.Ino == before.Ino && after.Ctime == before.Ctime || looks == maxLooks {
			return foreign, err
		}
	}
}

func (s *Store) foreignPathIn(ctx context.Context, dir string, stat disk.Stat, earlier Part) (string, error) {
	paths, err := pathsIn(ctx, dir)
	if err != nil || len(paths) == 0 {
		return "", err
	}
	m, err := readMark(dir)
	switch {
	case !errors.Is(err, unix.ENOTSUP) && m.identity != identityOf(dir, stat.Ino):
		return paths[0], nil
	case m.names == digestOf(paths):
		return "", nil
	case m.names != "":
		return s.firstLacking(ctx, m.source, paths), nil
	case s.holdsCopyOf(ctx, dir): // no mark says what was in it
		return "", nil
	}
	return s.firstLacking(ctx, earlier, paths), nil
}

// firstLacking returns the first of the paths that a stored directory does not have, or "".
func (s *Store) firstLacking(ctx context.Context, source Part, paths []string) string {
	has := func(name string) bool {
		return disk.At(s.ObjectPath(source.Hash)).Descend(name, func(at disk.Place) error {
			_, err := at.Stat()
			return err
		}) == nil
	}
	if kind, _ := s.Examine(ctx, source.Hash, nil); kind == FsTree {
		entries, _ := s.Subtree(source) // what cannot be read has nothing
		listed := make(map[string]bool, len(entries))
		for _, e := range entries {
			listed[e.Path] = true
		}
		has = func(name string) bool { return listed[name] }
	}
	if i := slices.IndexFunc(paths, func(name string) bool { return !has(path.Join(source.Inner, name)) }); i >= 0 {
		return paths[i]
	}
	return ""
}

func (s *Store) holdsCopyOf(ctx context.Context, dir string) bool {
	content, err := ondisk.HashPath(ctx, dir, ondisk.Options{})
	if err != nil {
		return false
	}
	held, _ := s.holds(s.ObjectPath(content.Hash))
	return held
}
