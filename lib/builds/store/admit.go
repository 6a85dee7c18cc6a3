package store

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// Admission adjusts how content becomes an object.
type Admission struct {
	// Want, unless zero, is the hash the content must have. Other content is a
	// fault.Corrupt and is not kept.
	Want object.Hash
	// Recheck rehashes a copy that the store holds already, even if it seems untouched. A damaged one is replaced.
	Recheck bool
	// Follow, Link, Each and Task apply as in package object.
	ondisk.Options
}

// Admit takes over the file or directory at path, which lies on the store's
// file system, gives it the stored form and makes it an object. Files that have
// other hard links are copied, or with Link are left exactly as they are.
func (s *Store) Admit(ctx context.Context, path string, how Admission) (ondisk.Summary, error) {
	return s.admit(ctx, how, func(staged string, opts ondisk.Options) (ondisk.Summary, error) {
		summary, err := ondisk.Normalize(ctx, path, opts)
		if err == nil {
			err = explainCrossing(durable.Replace(path, staged), filepath.Dir(path), s.dir)
		}
		return summary, err
	})
}

// AdmitCopy makes an object of a copy of the file or directory at path or,
// with Link, of hard links to its files.
func (s *Store) AdmitCopy(ctx context.Context, path string, how Admission) (ondisk.Summary, error) {
	if err := s.refuseEnclosing(path); err != nil {
		return ondisk.Summary{}, err
	}
	return s.admit(ctx, how, func(staged string, opts ondisk.Options) (ondisk.Summary, error) {
		summary, err := ondisk.Copy(ctx, path, staged, opts)
		return summary, explainCrossing(err, filepath.Dir(path), s.dir)
	})
}

// refuseEnclosing stops a copy that would go on to copy its own result.
func (s *Store) refuseEnclosing(path string) error {
	if !encloses(path, s.dir) {
		return nil
	}
	return fault.Invalid.Errorf("%q holds the store %q, so it cannot be put into it", path, s.dir).
		WithHint("keep the store outside the tree, or name only the parts you need")
}

func (s *Store) admit(ctx context.Context, how Admission, create func(string, ondisk.Options) (ondisk.Summary, error)) (ondisk.Summary, error) {
	how.Admissible, how.Stamp, how.WriteBehind, how.Cache = true, true, true, nil
	var summary ondisk.Summary
	staged, err := s.stage(func(path string) (err error) {
		summary, err = create(path, how.Options)
		if err == nil && !how.Want.IsZero() && summary.Hash != how.Want {
			err = fault.Corrupt.Errorf("content offered as object %s hashes to %s", how.Want, summary.Hash)
		}
		if err == nil && how.Recheck {
			_, err = s.SetAsideIfDamaged(ctx, summary.Hash)
		}
		return err
	})
	if err != nil {
		return ondisk.Summary{}, err
	}
	return summary, s.enqueueObject(staged, summary.Hash)
}

func (s *Store) enqueueObject(staged string, hash object.Hash) error {
	if held, err := s.holdsUntouched(s.ctx, hash); held || err != nil {
		return errors.Join(err, disk.RemoveAll(staged))
	}
	_, maybeManifest, err := peek(staged)
	if err == nil {
		err = s.enqueue(staged, s.ObjectPath(hash))
	}
	if err == nil && !maybeManifest {
		s.complete.Store(hash, true)
	}
	return err
}

// AdmitBytes makes a file object of data.
func (s *Store) AdmitBytes(data []byte, executable bool) (object.Hash, error) {
	hash := object.ContentOf(data).Hash(executable)
	if !executable {
		if err := object.CheckUnambiguous(hash.String(), data, int64(len(data)), true); err != nil {
			return hash, err
		}
	}
	if held, err := s.holdsUntouched(s.ctx, hash); held || err != nil {
		return hash, err
	}
	form := disk.Form{Mode: object.StoredMode(object.File, executable), Stamp: true}
	staged, err := s.stage(func(path string) error { return disk.At(path).WriteFile(form, data) })
	if err == nil {
		err = s.enqueue(staged, s.ObjectPath(hash))
	}
	if err == nil && !bytes.HasPrefix(data, []byte(fstree.Header)) {
		s.complete.Store(hash, true)
	}
	return hash, err
}

// explainCrossing names both directories when a rename or link cannot pass between them.
func explainCrossing(err error, from, to string) error {
	if !errors.Is(err, unix.EXDEV) {
		return err
	}
	return fault.Invalid.Errorf("%q and %q are on different file systems or mounts: %w", from, to, unix.EXDEV).
		WithHint("put both on one mount; for an import, use the copy transfer")
}
