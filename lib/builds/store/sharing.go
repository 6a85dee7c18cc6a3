package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// isGroupDir reports whether a directory is set up for a group to share: set-gid and writable by the group.
func isGroupDir(dir string) bool {
	const want = unix.S_ISGID | unix.S_IWGRP
	stat, err := disk.At(dir + "/.").Stat()
	return err == nil && stat.Mode&want == want
}

// MakeRoot makes the root of a store unless it exists. In a directory that a group shares, the group shares it too.
func MakeRoot(dir string) error {
	if isGroupDir(filepath.Dir(dir)) {
		return durable.MakeRoot(dir, 0o775) // and it inherits set-gid
	}
	return durable.MakeRoot(dir, 0o755)
}

// MakeArea makes an area unless it exists. In a store that a group shares, the group may write to it.
func (s *Store) MakeArea(area Area) error { return makeDir(s.AreaDir(area), s.areaMode(area)) }

// MakeAreaIn is MakeArea for the store at dir, which need not be open.
func MakeAreaIn(dir string, area Area) error {
	return (&Store{dir: dir, shared: isGroupDir(dir)}).MakeArea(area)
}

func (s *Store) areaMode(area Area) fs.FileMode {
	hasOwners := area == FsFiles || area == FsTrees
	switch {
	case hasOwners && os.Geteuid() == 0:
		return 0o700 // root's fs-trees may hold real set-id programs
	case s.shared && !hasOwners:
		return 0o775 | fs.ModeSetgid
	default:
		return 0o755
	}
}

// IsOthersPrivate reports whether a file is one that only another user may read, as some of bobr-cache's are. No manifest is.
func IsOthersPrivate(stat disk.Stat) bool {
	return stat.Kind == object.File && stat.Mode == 0o600 && int(stat.UID) != os.Geteuid()
}

// recordMode lets each user of a shared store note a use.
func (s *Store) recordMode() uint32 {
	if s.shared {
		return 0o664
	}
	return 0o644
}

// RequireOwnFsFiles refuses the fs-files of another user. Owners on disk stand for
// other logical ones to that user, so to us all of them would seem damaged.
func (s *Store) RequireOwnFsFiles() error { return s.ownFsFiles() }

func (s *Store) checkFsFilesOwner() error {
	stat, err := disk.At(s.AreaDir(FsFiles)).Stat()
	if err != nil || int(stat.UID) == os.Geteuid() {
		return err
	}
	if unix.Access(s.AreaDir(FsFiles), unix.W_OK) == nil { // root, in a store that a user made
		shards, err := s.Names(FsFiles)
		if err != nil || len(shards) == 0 {
			return err
		}
		if shard, err := disk.At(s.In(FsFiles, shards[0])).Stat(); err != nil || int(shard.UID) == os.Geteuid() {
			return err
		}
	}
	return fault.Invalid.Errorf("the fs-files of %q belong to another user, and only that user can add, verify or build on fs-trees there", s.dir).
		WithHint("run this command as the owner of the store, or use a store of your own")
}

// makeDir makes a directory with exactly that mode, unless it exists.
func makeDir(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil {
		return ignoreExisting(err)
	}
	return os.Chmod(path, mode)
}

func ignoreExisting(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
