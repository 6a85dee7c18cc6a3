package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// Target is where a checkout goes.
type Target struct {
	Path   string
	Force  bool     // replace a non-empty directory even if bobr did not put it there
	Inputs []string // paths that it must not overlap
	Umask  uint32   // permissions that the top of the copy does not get
}

// CheckTarget makes Checkout's refusals, for use before work whose result goes there.
func (s *Store) CheckTarget(ctx context.Context, target Target) error {
	_, _, err := s.checkTarget(ctx, target)
	return err
}

// checkTarget returns the absolute path and what is there now; a Kind of 0 is nothing.
func (s *Store) checkTarget(ctx context.Context, target Target) (path string, old disk.Stat, err error) {
	if target.Path == "" {
		return "", old, fault.Invalid.Errorf("the path to restore to is empty")
	}
	if path, err = physical(target.Path); err != nil {
		return "", old, err
	}
	switch old, err = disk.At(path).Stat(); {
	case errors.Is(err, fs.ErrNotExist):
		old = disk.Stat{}
	case errors.Is(err, unix.ENOTDIR):
		return "", old, fault.Invalid.Errorf("cannot restore to %q: %w", target.Path, err)
	case err != nil:
		return "", old, err
	}
	if reason := s.objection(path, old, target.Inputs); reason != "" {
		return "", old, fault.Invalid.Errorf("will not replace %q: it %s", target.Path, reason).
			WithHint("restore to a path of its own")
	}
	if old.Kind == disk.Dir && !target.Force && !s.isExpendable(ctx, path) {
		return "", old, fault.Invalid.Errorf("will not replace %q: it is a directory with content that bobr did not put there", target.Path).
			WithHint("choose another path, or use --force to delete what is there")
	}
	return path, old, nil
}

func (s *Store) objection(path string, old disk.Stat, inputs []string) string {
	site := newSite(path, old)
	switch {
	case old.Kind == disk.Special:
		return "is a device, FIFO or socket"
	case old.Kind == disk.Dir && encloses(path, "."):
		return "is the working directory or holds it"
	case site.overlaps(s.dir):
		return "overlaps the store"
	}
	for _, input := range inputs {
		if site.overlaps(input) {
			return "overlaps the input " + strconv.Quote(input)
		}
	}
	return ""
}

// restoredMark is an extended attribute on the directories that Checkout made.
// It holds the inode number and the name, so that neither a copy of such a
// directory is one, nor one that the user has made their own by renaming it.
const restoredMark = "user.bobr.restored"

func markOf(path string, inode uint64) string {
	return strconv.FormatUint(inode, 10) + "/" + filepath.Base(path)
}

// markRestored fails only for a full or faulty disk: unmarked there, the directory
// would pass for the user's ever after. For a mark that is not allowed, see isExpendable.
func markRestored(temp, path string, stat disk.Stat) error {
	err := unix.Lsetxattr(temp, restoredMark, []byte(markOf(path, stat.Ino)), 0)
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return &fs.PathError{Op: "mark", Path: path, Err: err}
	}
	return nil
}

// isExpendable reports whether a directory is empty, or bobr put it there. Where
// it could not be marked, it is enough that the store holds the same content.
//
// Another process may be replacing it, so every question goes to one descriptor.
func (s *Store) isExpendable(ctx context.Context, path string) bool {
	dir, err := os.Open(path)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer dir.Close()
	var stat unix.Stat_t
	if unix.Fstat(int(dir.Fd()), &stat) != nil {
		return false
	}
	want := markOf(path, stat.Ino)
	mark := make([]byte, len(want))
	n, err := unix.Fgetxattr(int(dir.Fd()), restoredMark, mark)
	if err == nil && string(mark[:n]) == want {
		return true
	}
	if _, err := dir.Readdirnames(1); errors.Is(err, io.EOF) {
		return true
	}
	if !errors.Is(err, unix.ENOTSUP) {
		return false
	}
	content, err := object.HashPath(ctx, path, object.Options{})
	if err != nil {
		return false
	}
	wrapped := object.DirHash([]object.Node{{Name: filepath.Base(path), Kind: object.Dir, Hash: content.Hash}})
	for _, hash := range []object.Hash{content.Hash, wrapped} { // on its own, or as a command's one output
		if held, _ := s.holds(s.ObjectPath(hash)); held {
			return true
		}
	}
	return false
}
