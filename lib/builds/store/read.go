package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"slices"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// Kind is what an object is. The names are printed.
type Kind string

// The kinds of object.
const (
	File      Kind = "file"
	Directory Kind = "directory"
	FsTree    Kind = "fs-tree"
)

const repairHint = "run bobr-store verify --repair, then build or import it again"

// Path returns the path of an object for reading, naming it first if it is still staged.
func (s *Store) Path(hash object.Hash) (string, error) {
	path := s.ObjectPath(hash)
	return path, s.nameIfStaged(path)
}

// peek looks at an object's type and, if it could be a manifest, its first line.
func peek(path string) (stat disk.Stat, maybeManifest bool, err error) {
	stat, err = disk.At(path).Stat()
	switch {
	case err != nil, stat.Kind == object.Dir:
		return stat, false, err
	case stat.Kind != object.File:
		return stat, false, fault.Corrupt.Errorf("%q is a %s", path, stat.Kind).WithHint(repairHint)
	case object.Executable(stat.Mode), IsOthersPrivate(stat), stat.Size <= int64(len(fstree.Header)):
		return stat, false, nil
	}
	r, err := disk.At(path).Open()
	if err != nil {
		return stat, false, err
	}
	defer r.Close()
	head := make([]byte, len(fstree.Header))
	_, err = io.ReadFull(r, head)
	return stat, string(head) == fstree.Header, err
}

// Examine says what an object is; an absent one is a fault.Missing. If each is not
// nil it is given an fs-tree's entries, which count only if the result is FsTree.
func (s *Store) Examine(ctx context.Context, hash object.Hash, each func(fstree.Entry) error) (Kind, error) {
	path, err := s.Path(hash)
	if err != nil {
		return "", err
	}
	stat, maybeManifest, err := peek(path)
	switch {
	case err != nil:
		return "", s.explainAbsent(err, hash)
	case stat.Kind == object.Dir:
		return Directory, nil
	case !maybeManifest:
		return File, nil
	}
	for e, err := range s.Entries(hash) {
		if errors.Is(err, fault.Invalid) {
			return File, s.checkManifestLike(ctx, hash)
		}
		if err == nil && each != nil {
			err = each(e)
		}
		if err != nil {
			return "", err
		}
	}
	return FsTree, nil
}

// FsFilesOf is Examine for the fs-file of each entry that has one. Only an fs-tree has any.
func (s *Store) FsFilesOf(ctx context.Context, hash object.Hash) (kind Kind, files []object.FsFileHash, err error) {
	kind, err = s.Examine(ctx, hash, func(e fstree.Entry) error {
		if e.Kind == object.File {
			files = append(files, e.Hash)
		}
		return nil
	})
	if kind != FsTree {
		return kind, nil, err
	}
	return kind, files, err
}

// checkManifestLike tells an ordinary file that starts like a manifest from a damaged manifest.
func (s *Store) checkManifestLike(ctx context.Context, hash object.Hash) error {
	scan, _, err := ondisk.SumFile(ctx, disk.At(s.ObjectPath(hash)))
	if err == nil && scan.Hash(false) != hash {
		return s.damagedManifest(hash)
	}
	return err
}

func (s *Store) damagedManifest(hash object.Hash) error {
	return fault.Corrupt.Errorf("the manifest %q is damaged", s.ObjectPath(hash)).WithHint(repairHint)
}

func (s *Store) explainAbsent(err error, hash object.Hash) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fault.Missing.Errorf("object %s is not in the store %q", hash, s.dir).WithHint("build, add or import it")
}

// Entries streams the manifest of an fs-tree. Any other object is a fault.Invalid.
// A manifest that lost whole lines still parses, so the stream ends with a
// fault.Corrupt unless what was read has the right hash.
func (s *Store) Entries(hash object.Hash) fstree.Entries {
	return func(yield func(fstree.Entry, error) bool) {
		r, err := s.openManifest(hash)
		if err != nil {
			yield(fstree.Entry{}, err)
			return
		}
		defer r.Close()
		sum := sha256.New()
		for e, err := range fstree.Scan(io.TeeReader(r, sum)) {
			if errors.Is(err, fault.Invalid) {
				err = fault.Invalid.Errorf("object %s is not an fs-tree: %w", hash, err)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if object.Hash(sum.Sum(nil)) != hash {
			yield(fstree.Entry{}, s.damagedManifest(hash))
		}
	}
}

func (s *Store) openManifest(hash object.Hash) (*disk.Reader, error) {
	path, err := s.Path(hash)
	if err != nil {
		return nil, err
	}
	switch _, maybeManifest, err := peek(path); {
	case err != nil:
		return nil, s.explainAbsent(err, hash)
	case !maybeManifest:
		return nil, fault.Invalid.Errorf("object %s is not an fs-tree", hash).
			WithHint("FsTreeImport or bobr-store add --fs-tree makes one from a directory")
	}
	return disk.At(path).Open()
}

// Manifest reads all of Entries into memory.
func (s *Store) Manifest(hash object.Hash) (fstree.Manifest, error) {
	const usualLineBytes = 88
	stat, _ := disk.At(s.ObjectPath(hash)).Stat() // only a guess at the room needed; Entries reports any fault
	return fstree.Collect(make(fstree.Manifest, 0, min(stat.Size/usualLineBytes, 1<<20)), s.Entries(hash))
}

// Complete reports whether an object is here with every fs-file that it names. It rehashes only a manifest.
func (s *Store) Complete(ctx context.Context, hash object.Hash) (bool, error) {
	missing, err := s.MissingFsFiles(ctx, hash)
	if errors.Is(err, fault.Missing) {
		return false, nil
	}
	return err == nil && len(missing) == 0, err
}

// RequireComplete is Complete with a fault.Missing for an answer of no.
func (s *Store) RequireComplete(ctx context.Context, hash object.Hash) error {
	missing, err := s.MissingFsFiles(ctx, hash)
	if err == nil && len(missing) > 0 {
		return fault.Missing.Errorf("fs-tree %s lacks %d of its files, among them fs-file %s", hash, len(missing), missing[0]).
			WithHint("build, add or import it again")
	}
	return err
}

// MissingFsFiles lists, sorted and once each, the absent fs-files of an object
// that is here. An absent object is a fault.Missing.
func (s *Store) MissingFsFiles(ctx context.Context, hash object.Hash) ([]object.FsFileHash, error) {
	if _, known := s.complete.Load(hash); known {
		return nil, nil
	}
	_, files, err := s.FsFilesOf(ctx, hash)
	if err != nil {
		return nil, err
	}
	missing, err := s.Lacking(ctx, files)
	if err == nil && len(missing) == 0 {
		s.complete.Store(hash, true)
	}
	return missing, err
}

// Lacking returns, sorted and once each, those of files that are absent. It reuses the slice.
func (s *Store) Lacking(ctx context.Context, files []object.FsFileHash) ([]object.FsFileHash, error) {
	slices.SortFunc(files, object.FsFileHash.Compare)
	files = slices.Compact(files)
	present := make([]bool, len(files))
	err := parallel.Each(ctx, len(files), func(i int) (err error) {
		present[i], err = s.HasFsFile(files[i])
		return err
	})
	missing := files[:0]
	for i, hash := range files {
		if !present[i] {
			missing = append(missing, hash)
		}
	}
	return missing, err
}
