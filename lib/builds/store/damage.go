package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// ErrSetAside marks the error of a call that met damaged content and moved it to
// damaged/. That content is a cache miss now, so the same work can succeed if repeated.
var ErrSetAside = errors.New("it was set aside")

// Usable is Complete for a cache hit. It costs a stat for each entry: all stored
// content has the canonical time, so any other shows a write. Such content is
// rehashed and, if it is damaged, set aside, which makes the hit a miss.
func (s *Store) Usable(ctx context.Context, hash object.Hash) (bool, error) {
	if s.isStaged(s.ObjectPath(hash)) {
		return s.Complete(ctx, hash)
	}
	if held, err := s.holdsUntouched(ctx, hash); !held {
		return false, err
	}
	_, files, err := s.FsFilesOf(ctx, hash)
	if errors.Is(err, fault.Corrupt) {
		if moved, err := s.SetAsideIfDamaged(ctx, hash); moved || err != nil {
			return false, err
		}
	}
	if err != nil {
		return false, err
	}
	var lacking atomic.Bool
	err = parallel.Each(ctx, len(files), func(i int) error {
		held, err := s.holdsUntouchedFsFile(ctx, files[i])
		lacking.CompareAndSwap(false, !held)
		return err
	})
	if err != nil || lacking.Load() {
		s.complete.Delete(hash)
		return false, err
	}
	s.complete.Store(hash, true)
	return true, nil
}

// holdsUntouched is holds for an object. One that was written to counts only if it still has its hash.
func (s *Store) holdsUntouched(ctx context.Context, hash object.Hash) (bool, error) {
	path := s.ObjectPath(hash)
	if s.isStaged(path) {
		return true, nil
	}
	root, err := disk.Walk(ctx, disk.At(path))
	if err != nil {
		return false, disk.IgnoreAbsent(err)
	}
	// bobr-cache flushes nothing, so its objects prove nothing by their name and time.
	unflushed, _ := s.holds(s.In(Cached, hash.String()))
	if !unflushed && root.Kind != object.Symlink && root.RequireUntouched() == nil {
		return true, nil
	}
	moved, err := s.SetAsideIfDamaged(ctx, hash)
	if unflushed && !moved && err == nil && root.Kind == object.File {
		err = durable.Flush(path)
	}
	return !moved && err == nil, err
}

func (s *Store) holdsUntouchedFsFile(ctx context.Context, hash object.FsFileHash) (bool, error) {
	path := s.FsFilePath(hash)
	if s.isStaged(path) {
		return true, nil
	}
	stat, err := disk.At(path).Stat()
	if err != nil || (stat.Kind == object.File && stat.Mtime == object.CanonicalTime) {
		return err == nil, disk.IgnoreAbsent(err)
	}
	moved, err := s.setAsideFsFile(ctx, hash)
	return !moved && err == nil, err
}

// Rehash hashes a stored object. Unless it has its hash, the error is a fault.Corrupt.
func (s *Store) Rehash(ctx context.Context, hash object.Hash) error {
	task := observe.Start(ctx, "verifying", 0, 0)
	defer task.Done()
	actual, err := ondisk.HashPath(ctx, s.ObjectPath(hash), ondisk.Options{Task: task})
	if errors.Is(err, fault.Invalid) && !errors.Is(err, fs.ErrNotExist) { // a special file, for one
		return fault.Corrupt.Errorf("object %s: %v", hash, err).WithHint(repairHint)
	}
	if err != nil {
		return err
	}
	return CheckObject(hash, actual.Hash)
}

// CheckObject is the error for a stored object whose content has another hash.
func CheckObject(name, actual object.Hash) error {
	if name == actual {
		return nil
	}
	return fault.Corrupt.Errorf("object %s hashes to %s", name, actual).WithHint(repairHint)
}

// SetAsideIfDamaged rehashes an object and, if it is damaged, moves it to damaged/
// with a warning. It reports whether the object is gone.
func (s *Store) SetAsideIfDamaged(ctx context.Context, hash object.Hash) (bool, error) {
	moved, err := s.setAside(ctx, s.ObjectPath(hash), func() error { return s.Rehash(ctx, hash) })
	if !moved {
		return false, err
	}
	s.complete.Delete(hash)
	return true, nil
}

// setAsideFsFile spares a file that has only lost its time, as in a copy of a store.
func (s *Store) setAsideFsFile(ctx context.Context, hash object.FsFileHash) (bool, error) {
	if s.isStaged(s.FsFilePath(hash)) {
		return false, nil
	}
	return s.setAside(ctx, s.FsFilePath(hash), func() error {
		if err := s.RequireOwnFsFiles(); err != nil {
			return err
		}
		if _, err := s.CheckFsFile(ctx, hash); !errors.Is(err, errNotCanonical) {
			return err
		}
		return nil
	})
}

// setAside moves the entry at path away if check finds it corrupt, and reports whether
// it is gone. Another process may have put a sound copy there meanwhile; that one stays.
func (s *Store) setAside(ctx context.Context, path string, check func() error) (gone bool, _ error) {
	checked, err := disk.At(path).Stat()
	if err != nil {
		return errors.Is(err, fs.ErrNotExist), disk.IgnoreAbsent(err)
	}
	err = check()
	switch {
	case err == nil, errors.Is(err, fs.ErrPermission): // its mode may forbid reading
		return false, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fault.Missing):
		return true, nil
	case !errors.Is(err, fault.Corrupt):
		return false, err
	}
	if failure := s.moveIfSame(ctx, path, checked); failure != nil {
		return false, fmt.Errorf("%w, and it cannot be set aside: %w", err, failure)
	}
	observe.Warnf(ctx, "%v; it was moved to %s", err, s.AreaDir(Damaged))
	return true, nil
}

func (s *Store) moveIfSame(ctx context.Context, path string, checked disk.Stat) error {
	if err := s.MakeArea(Damaged); err != nil {
		return err
	}
	turn, err := flock(ctx, s.AreaDir(Damaged), unix.LOCK_EX, func() {})
	if err != nil {
		return err
	}
	defer turn.Close()
	if now, err := disk.At(path).Stat(); err != nil || now.Ino != checked.Ino {
		return disk.IgnoreAbsent(err)
	}
	return s.MoveAside(strings.TrimPrefix(path, s.dir+"/"))
}

// asideStamp starts the name of each directory in damaged/.
const asideStamp = "20060102-150405-"

// IsAsideName reports whether MoveAside could have made this entry of damaged/.
func IsAsideName(name string) bool {
	_, err := time.Parse(asideStamp, name[:min(len(name), len(asideStamp))])
	return err == nil
}

// MoveAside moves entries, given by their paths from the root, to a new directory in damaged/.
func (s *Store) MoveAside(paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	if err := s.MakeArea(Damaged); err != nil {
		return err
	}
	dir := s.In(Damaged, time.Now().Format(asideStamp)+rand.Text()[:6])
	changed := []string{s.dir}
	for _, path := range paths {
		from, to := filepath.Join(s.dir, path), filepath.Join(dir, path)
		changed = append(changed, filepath.Dir(from), filepath.Dir(to))
		// Only the owner may enter: a damaged fs-file can still be set-uid.
		if err := errors.Join(disk.At(from).MakeWritable(), durable.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
			return err
		}
		err := durable.Rename(from, to)
		if errors.Is(err, fs.ErrPermission) { // another user's directory can be renamed only within its parent
			err = durable.Rename(from, durable.TempPath(filepath.Dir(from)))
		}
		if err != nil {
			return err
		}
	}
	slices.Sort(changed)
	return durable.Flush(slices.Compact(changed)...)
}
