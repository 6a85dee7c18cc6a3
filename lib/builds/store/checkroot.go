package store

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// VerifiedRoot is Materialise for a builder's input. The first call for a tree
// hashes all of it. A damaged tree is made again; if an fs-file is at fault, the error is ErrSetAside.
func (s *Store) VerifiedRoot(ctx context.Context, hash object.Hash, refs ...string) (string, error) {
	verify, _ := s.verifiedRoots.LoadOrStore(hash, sync.OnceValue(func() error { return s.verifyRoot(ctx, hash) }))
	if err := verify.(func() error)(); err != nil {
		return "", err
	}
	return s.Materialise(ctx, hash, refs...)
}

func (s *Store) verifyRoot(ctx context.Context, hash object.Hash) error {
	root, err := s.Materialise(ctx, hash)
	if err != nil {
		return err
	}
	check := func() error { return s.CheckRoot(ctx, hash, nil) }
	if moved, err := s.setAside(ctx, root, check); !moved {
		return err
	}
	_, files, err := s.FsFilesOf(ctx, hash)
	if err != nil {
		return err
	}
	var lost atomic.Bool
	err = parallel.Each(ctx, len(files), func(i int) error {
		moved, err := s.setAsideFsFile(ctx, files[i])
		lost.CompareAndSwap(false, moved)
		return err
	})
	if lost.Load() {
		s.complete.Delete(hash)
		return fault.Corrupt.Errorf("a file of the fs-tree %s was damaged, and %w", hash, ErrSetAside).
			WithHint("run the command again, to fetch or build it")
	}
	if err == nil {
		_, err = s.Materialise(ctx, hash)
	}
	if err != nil {
		return err
	}
	return check()
}

// CheckRoot compares a materialised tree with its manifest; a difference is a fault.Corrupt.
// It hashes each file, unless that is the store's own inode and known, which may be nil, vouches for it.
func (s *Store) CheckRoot(ctx context.Context, hash object.Hash, known func(object.FsFileHash) bool) error {
	manifest, err := s.Manifest(hash)
	if err != nil {
		return err
	}
	root, err := disk.Walk(ctx, disk.At(s.In(FsTrees, hash.String())))
	if err != nil {
		return err
	}
	var found atomic.Int64
	var visit func(disk.Entry) error
	visit = func(e disk.Entry) error {
		found.Add(1)
		want, listed := manifest.Find(e.Rel())
		if !listed || want.Kind != e.Kind {
			return fault.Corrupt.Errorf("the %s %q is not in the manifest", e.Kind, e.Rel())
		}
		if e.Kind == object.File {
			return s.checkRootFile(ctx, e.Place, want.Hash, known)
		}
		if err := checkDirOrSymlink(e, want); err != nil || e.Kind != object.Dir {
			return err
		}
		return e.EachChild(visit)
	}
	if err := visit(root); err != nil || found.Load() == int64(len(manifest)) {
		return err
	}
	return fault.Corrupt.Errorf("the tree %s has %d of the manifest's %d entries", hash, found.Load(), len(manifest))
}

func (s *Store) checkRootFile(ctx context.Context, at disk.Place, hash object.FsFileHash, known func(object.FsFileHash) bool) error {
	if known != nil && known(hash) {
		stat, err := at.Stat()
		stored, storedErr := disk.At(s.FsFilePath(hash)).Stat()
		if err == nil && storedErr == nil && stored.Ino == stat.Ino {
			return nil
		}
	}
	if _, err := CheckFsFileAt(ctx, at, hash); !errors.Is(err, fs.ErrPermission) { // its mode may forbid reading
		return err
	}
	return nil
}

func checkDirOrSymlink(e disk.Entry, want fstree.Entry) error {
	stat, err := e.Stat()
	if err != nil {
		return err
	}
	if e.Kind == object.Dir && stat.Mtime != object.CanonicalTime {
		return fault.Corrupt.Errorf("the directory %q was changed", e.Path())
	}
	attrs, err := AttrsOf(stat)
	actual := fstree.Dir(want.Path, attrs)
	if err == nil && e.Kind == object.Symlink {
		var target string
		target, err = e.Readlink()
		actual = fstree.Symlink(want.Path, attrs.UID, attrs.GID, target)
	}
	if err == nil && actual != want {
		err = fault.Corrupt.Errorf("the %s %q differs from the manifest", e.Kind, e.Path())
	}
	return err
}
