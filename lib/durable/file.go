package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a staged file. Write to it, then Create or Replace its final name; defer Discard.
type File struct {
	*os.File
	named bool
}

// Stage opens a temporary file in dir with exactly that mode, whatever the umask.
func Stage(dir string, mode fs.FileMode) (*File, error) {
	f, err := os.OpenFile(TempPath(dir), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	staged := &File{File: f}
	if err := f.Chmod(mode); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// Create flushes the content, names it and flushes the name. If path exists the error is fs.ErrExist.
func (f *File) Create(path string) error { return f.name(path, Rename) }

// Replace is Create, but an older file at path gives way.
func (f *File) Replace(path string) error { return f.name(path, Replace) }

func (f *File) name(path string, rename func(from, to string) error) error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := rename(f.Name(), path); err != nil {
		return err
	}
	f.named = true
	return Flush(filepath.Dir(path))
}

// Discard removes the file unless it was named.
func (f *File) Discard() {
	if !f.named {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
}

// CreateFile durably writes a new file. If path exists the error is fs.ErrExist.
func CreateFile(path string, data []byte, mode fs.FileMode) error {
	return writeFile(path, data, mode, (*File).Create)
}

// ReplaceFile durably writes a file; readers see the old content or the new.
func ReplaceFile(path string, data []byte, mode fs.FileMode) error {
	return writeFile(path, data, mode, (*File).Replace)
}

func writeFile(path string, data []byte, mode fs.FileMode, name func(*File, string) error) error {
	f, err := Stage(filepath.Dir(path), mode)
	if err != nil {
		return err
	}
	defer f.Discard()
	if _, err := f.Write(data); err != nil {
		return err
	}
	return name(f, path)
}
