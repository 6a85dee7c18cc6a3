package store

import (
	"context"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
)

// LinkFsFile admits another store's fs-file as a hard link, verified through
// the new name, and returns its size. One that is absent there is a fault.Missing.
func (s *Store) LinkFsFile(ctx context.Context, from *Store, hash object.FsFileHash) (size int64, err error) {
	if err := s.RequireOwnFsFiles(); err != nil {
		return 0, err
	}
	source := from.FsFilePath(hash)
	staged, err := s.stage(func(path string) (err error) {
		if err := disk.At(path).Link(disk.At(source)); err != nil {
			return explainCrossing(from.explainAbsentFile(err, hash), filepath.Dir(source), s.dir)
		}
		size, err = CheckFsFileAt(ctx, disk.At(path), hash)
		return err
	})
	if errors.Is(err, unix.EMLINK) {
		return s.CopyFsFile(ctx, from, hash)
	} else if err != nil {
		return 0, err
	}
	return size, s.enqueue(staged, s.FsFilePath(hash))
}

// CopyFsFile is LinkFsFile with a new inode.
func (s *Store) CopyFsFile(ctx context.Context, from *Store, hash object.FsFileHash) (int64, error) {
	r, attrs, err := from.OpenFsFile(hash)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	if r.Stat.Mtime != object.CanonicalTime {
		return 0, fault.Corrupt.Errorf("fs-file %s %w", hash, errNotCanonical)
	}
	_, err = s.AdmitFsFile(ctx, NewFsFile{attrs, r.Stat.Size, hash}, r)
	return r.Stat.Size, err
}

// ExportFsFile writes an independent, verified copy of an fs-file, in the form
// that shape chooses for its attributes.
func (s *Store) ExportFsFile(ctx context.Context, hash object.FsFileHash, to disk.Place, shape func(fstree.Attrs) (disk.Form, error)) error {
	r, attrs, err := s.OpenFsFile(hash)
	if err != nil {
		return err
	}
	defer r.Close()
	form, err := shape(attrs)
	if err != nil {
		return err
	}
	scan, err := ondisk.WriteFile(ctx, to, form, r)
	if err != nil {
		return err
	}
	return checkStored(hash, attrs, scan.Content, r.Stat)
}
