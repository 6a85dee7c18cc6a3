package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"bobr/lib/build/disk"
	"bobr/lib/build/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Checkout replaces the target, whole and in one step, by an independent copy
// of a part. The copy has the present time, so that Make sees it as new. An
// fs-tree is checked out as the tree it describes, with its owners and modes.
func (s *Store) Checkout(ctx context.Context, part Part, target Target) error {
	kind, err := s.Examine(ctx, part.Hash, nil)
	if err != nil {
		return err
	}
	path, old, err := s.checkTarget(ctx, target)
	if err != nil {
		return err
	}
	s.Use(part.Hash)
	if kind != FsTree && old.Kind == disk.File && s.isCopyOf(ctx, part, path, old) {
		return disk.At(path).Touch()
	}
	if old.Kind == 0 {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
	}
	temp := durable.TempPath(filepath.Dir(path))
	if kind == FsTree {
		err = s.copyFsTree(ctx, part, temp)
	} else {
		err = s.copyObject(ctx, part, temp)
	}
	if err == nil {
		err = install(temp, path, old.Kind)
	}
	if leftover := disk.RemoveAll(temp); leftover != nil {
		observe.Warnf(ctx, "could not remove %q: %v", temp, leftover)
	}
	return err
}

// isCopyOf reports whether the file at path is already what a checkout would put there.
func (s *Store) isCopyOf(ctx context.Context, part Part, path string, stat disk.Stat) (same bool) {
	if stat.Links != 1 || int(stat.UID) != os.Geteuid() {
		return false
	}
	_ = s.Visit(ctx, part, func(e disk.Entry) error {
		stored, err := e.Stat()
		executable := object.Executable(stored.Mode)
		if err != nil || stored.Kind != disk.File || stored.Size != stat.Size || stat.Mode != object.StoredMode(disk.File, executable) {
			return err
		}
		have, _, err := object.SumFile(ctx, disk.At(path))
		if err != nil || part.Inner == "" {
			same = err == nil && have.Hash(executable) == part.Hash
			return err
		}
		want, _, err := object.SumFile(ctx, e.Place)
		same = err == nil && have.Content == want.Content
		return err
	})
	return same
}

func (s *Store) copyObject(ctx context.Context, part Part, to string) error {
	task := observe.Start(ctx, "copying", 0, 0)
	defer task.Done()
	return s.Visit(ctx, part, func(e disk.Entry) error {
		copied, err := object.CopyEntry(ctx, e, disk.At(to), object.Options{Task: task})
		if err == nil && part.Inner == "" {
			return CheckObject(part.Hash, copied.Hash)
		}
		return err
	})
}

// CheckObject is the error for a stored object whose content has another hash.
func CheckObject(name, actual object.Hash) error {
	if name == actual {
		return nil
	}
	return fault.Corrupt.Errorf("object %s hashes to %s", name, actual).WithHint(repairHint)
}

func (s *Store) copyFsTree(ctx context.Context, part Part, to string) error {
	entries, err := s.Subtree(part)
	if err != nil {
		return err
	}
	task := observe.Start(ctx, "copying", 0, 0)
	defer task.Done()
	return layOut(ctx, entries, FormOf, func(hash object.FsFileHash, to disk.Place) error {
		task.Add(1, 0)
		return s.ExportFsFile(ctx, hash, to, FormOf)
	}).create(0, disk.At(to))
}

// install flushes the copy at temp and puts it at path. What was there may be left at temp.
func install(temp, path string, old disk.Kind) error {
	stat, err := disk.At(temp).Stat()
	if err != nil {
		return err
	}
	if stat.Kind == disk.Dir {
		markRestored(temp, stat)
	}
	if err := durable.FlushTrees(filepath.Dir(temp), temp); err != nil {
		return err
	}
	if old != disk.Dir && stat.Kind != disk.Dir {
		return os.Rename(temp, path)
	}
	if err := durable.Rename(temp, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return durable.Exchange(temp, path)
}
