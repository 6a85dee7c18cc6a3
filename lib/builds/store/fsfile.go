package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/idmap"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
)

// smallFile is the size below which an fs-file is hashed in memory first, and
// so is never written if it is already here or is not what was wanted.
const smallFile = 256 << 10

var smallBuffers = sync.Pool{New: func() any { return new([smallFile]byte) }}

// NewFsFile describes the content given to AdmitFsFile.
type NewFsFile struct {
	fstree.Attrs
	Size int64
	// Want, unless zero, is the hash it must have. Other content is a
	// fault.Corrupt and is not kept.
	Want object.FsFileHash
}

func (f NewFsFile) hash(content object.Content) (object.FsFileHash, error) {
	hash := fstree.FileHash(f.Attrs, content)
	switch {
	case !f.Want.IsZero() && hash != f.Want:
		return hash, fault.Corrupt.Errorf("content offered as fs-file %s hashes to %s", f.Want, hash)
	case content.Size != f.Size:
		return hash, fault.Corrupt.Errorf("a file of %d bytes changed its size while it was read", f.Size)
	}
	return hash, nil
}

// AdmitFsFile reads content to its end and stores it as an fs-file. If the store has that one already, but damaged, it is replaced.
func (s *Store) AdmitFsFile(ctx context.Context, f NewFsFile, content io.Reader) (object.FsFileHash, error) {
	read, err := s.admitFsFile(ctx, f, content)
	return fstree.FileHash(f.Attrs, read), err
}

func (s *Store) admitFsFile(ctx context.Context, f NewFsFile, content io.Reader) (object.Content, error) {
	if err := s.RequireOwnFsFiles(); err != nil {
		return object.Content{}, err
	}
	if f.Size >= 0 && f.Size < smallFile {
		return s.admitSmallFsFile(ctx, f, content)
	}
	var scan object.Scan
	var hash object.FsFileHash
	staged, err := s.stageFsFile(f.Attrs, func(at disk.Place, form disk.Form) (err error) {
		scan, err = ondisk.WriteFile(ctx, at, form, content)
		if err == nil {
			hash, err = f.hash(scan.Content)
		}
		return err
	})
	if err != nil {
		return scan.Content, err
	}
	if held, err := s.holdsSound(ctx, hash); held || err != nil {
		return scan.Content, errors.Join(err, disk.RemoveAll(staged))
	}
	return scan.Content, s.enqueue(staged, s.FsFilePath(hash))
}

func (s *Store) admitSmallFsFile(ctx context.Context, f NewFsFile, content io.Reader) (read object.Content, err error) {
	buf := smallBuffers.Get().(*[smallFile]byte)
	defer smallBuffers.Put(buf)
	size := 0
	for err == nil && int64(size) <= f.Size { // not io.ReadFull, which hides a stream's own io.ErrUnexpectedEOF
		var n int
		n, err = content.Read(buf[size : f.Size+1])
		size += n
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return read, err
	}
	read = object.ContentOf(buf[:size])
	hash, err := f.hash(read)
	if err != nil {
		return read, err
	}
	if held, err := s.holdsSound(ctx, hash); held || err != nil {
		return read, err
	}
	staged, err := s.stageFsFile(f.Attrs, func(at disk.Place, form disk.Form) error { return at.WriteFile(form, buf[:size]) })
	if err != nil {
		return read, err
	}
	return read, s.enqueue(staged, s.FsFilePath(hash))
}

// holdsSound rehashes the store's copy, since the caller may discard the only sound one. A damaged copy is set aside.
func (s *Store) holdsSound(ctx context.Context, hash object.FsFileHash) (bool, error) {
	path := s.FsFilePath(hash)
	if s.isStaged(path) {
		return true, nil
	}
	gone, err := s.setAside(ctx, path, func() error {
		_, err := s.CheckFsFile(ctx, hash)
		return err
	})
	return !gone, err
}

func (s *Store) stageFsFile(attrs fstree.Attrs, write func(disk.Place, disk.Form) error) (string, error) {
	return s.stage(func(path string) error {
		form, err := s.stagedForm(attrs)
		if err != nil {
			return err
		}
		return write(disk.At(path), form)
	})
}

// FormOf is the form on disk for logical attributes.
func FormOf(attrs fstree.Attrs) (disk.Form, error) {
	uid, gid, err := idmap.ToDisk(attrs.UID, attrs.GID)
	return disk.Form{Mode: attrs.Mode, Chown: true, UID: uint32(uid), GID: uint32(gid)}, err
}

// stagedForm is the stored form for an entry made in staging, which may have the right owner already.
func (s *Store) stagedForm(attrs fstree.Attrs) (disk.Form, error) {
	form, err := FormOf(attrs)
	form.Chown = form.UID != s.staging.uid || form.GID != s.staging.gid
	form.Stamp, form.WriteBehind = true, true
	return form, err
}

// AttrsOf returns the logical attributes of an entry on disk.
func AttrsOf(stat disk.Stat) (fstree.Attrs, error) {
	uid, gid, err := idmap.FromDisk(stat.UID, stat.GID)
	return fstree.Attrs{UID: uid, GID: gid, Mode: stat.Mode}, err
}

// HasFsFile reports whether an fs-file is here.
func (s *Store) HasFsFile(hash object.FsFileHash) (bool, error) {
	path := s.FsFilePath(hash)
	if s.isStaged(path) {
		return true, nil
	}
	stat, err := disk.At(path).Stat()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err == nil && stat.Kind != object.File:
		err = fault.Corrupt.Errorf("%q is a %s", path, stat.Kind).WithHint(repairHint)
	}
	return err == nil, err
}

// OpenFsFile opens an fs-file and returns its logical attributes. An absent one is a fault.Missing.
func (s *Store) OpenFsFile(hash object.FsFileHash) (*disk.Reader, fstree.Attrs, error) {
	path := s.FsFilePath(hash)
	if err := s.nameIfStaged(path); err != nil {
		return nil, fstree.Attrs{}, err
	}
	r, err := disk.At(path).Open()
	if err != nil {
		return nil, fstree.Attrs{}, s.explainAbsentFile(err, hash)
	}
	attrs, err := AttrsOf(r.Stat)
	if err != nil {
		return nil, attrs, errors.Join(err, r.Close())
	}
	return r, attrs, nil
}

func (s *Store) explainAbsentFile(err error, hash object.FsFileHash) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fault.Missing.Errorf("fs-file %s is not in the store %q", hash, s.dir).
		WithHint("build, add or import its fs-tree again")
}

// CheckFsFile is CheckFsFileAt for the store's own copy.
func (s *Store) CheckFsFile(ctx context.Context, hash object.FsFileHash) (int64, error) {
	size, err := CheckFsFileAt(ctx, disk.At(s.FsFilePath(hash)), hash)
	return size, s.explainAbsentFile(err, hash)
}

// CheckFsFileAt rehashes a file and returns its size. Unless it is that fs-file,
// with the canonical time, the error is a fault.Corrupt.
func CheckFsFileAt(ctx context.Context, at disk.Place, want object.FsFileHash) (int64, error) {
	scan, stat, err := ondisk.SumFile(ctx, at)
	if errors.Is(err, fault.Invalid) || errors.Is(err, unix.ELOOP) {
		return 0, fault.Corrupt.Errorf("fs-file %s is not a regular file", want)
	} else if err != nil {
		return 0, err
	}
	attrs, err := AttrsOf(stat)
	if err != nil {
		return 0, err
	}
	return scan.Size, checkStored(want, attrs, scan.Content, stat)
}

var errNotCanonical = errors.New("does not have the canonical time")

func checkStored(want object.FsFileHash, attrs fstree.Attrs, content object.Content, stat disk.Stat) error {
	if got := fstree.FileHash(attrs, content); got != want {
		return fault.Corrupt.Errorf("fs-file %s hashes to %s", want, got).WithHint(repairHint)
	}
	if stat.Mtime != object.CanonicalTime {
		return fault.Corrupt.Errorf("fs-file %s %w", want, errNotCanonical).WithHint(repairHint)
	}
	return nil
}
