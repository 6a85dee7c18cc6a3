// Package durable is the only code that makes a file appear: content is staged
// under a temporary name, flushed, and only then given its final name. After a
// crash a name therefore holds whole content or does not exist.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// TempPrefix starts every temporary name; readers skip such entries.
const TempPrefix = ".tmp~"

// TempPath returns an unused temporary name in dir.
func TempPath(dir string) string { return filepath.Join(dir, TempPrefix+rand.Text()) }

// Rename names a staged file, link or directory without replacing anything:
// if to exists the error is fs.ErrExist. It flushes nothing.
func Rename(from, to string) error {
	err := renameNoReplace(from, to)
	if lacksFlag(err) {
		return renameByLink(from, to)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// Replace is Rename, but a file or symlink at to gives way.
func Replace(from, to string) error { return os.Rename(from, to) }

// ReplaceIn is Replace for two names relative to an open directory.
func ReplaceIn(dirfd int, from, to string) error { return unix.Renameat(dirfd, from, dirfd, to) }

// lacksFlag recognises a file system, such as NFS, that has only the plain rename.
func lacksFlag(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

func renameByLink(from, to string) error {
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		return os.Rename(from, to) // which refuses an existing directory
	}
	if err := os.Link(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}

func exchangeInSteps(a, b string) error {
	aside := TempPath(filepath.Dir(b))
	if err := os.Rename(b, aside); err != nil {
		return err
	}
	if err := os.Rename(a, b); err != nil {
		return errors.Join(err, os.Rename(aside, b))
	}
	return os.Rename(aside, a)
}

// Exchange swaps two existing entries, in one step where the file system can. It flushes nothing.
func Exchange(a, b string) error {
	err := renameExchange(a, b)
	if lacksFlag(err) {
		return exchangeInSteps(a, b)
	}
	if err != nil {
		return &os.LinkError{Op: "exchange", Old: a, New: b, Err: err}
	}
	return nil
}

// Symlink points path at target in one step, replacing an older link. It flushes nothing.
func Symlink(target, path string) error {
	err := os.Symlink(target, path)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	temp := TempPath(filepath.Dir(path))
	if err := os.Symlink(target, temp); err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return nil
}

// MakeRoot is MkdirAll for the top of a user's data. Missing parents, such as
// bobr's home, are private: what is stored below does not keep its original's mode.
func MakeRoot(dir string, mode fs.FileMode) error {
	if err := MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o700); err != nil {
		return err
	}
	return MkdirAll(dir, mode)
}

// MkdirAll creates dir and its missing parents, and flushes each new name.
func MkdirAll(dir string, mode fs.FileMode) error {
	err := os.Mkdir(dir, mode)
	parent := filepath.Dir(filepath.Clean(dir))
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err := MkdirAll(parent, mode); err != nil {
			return err
		}
		err = os.Mkdir(dir, mode)
	}
	if err == nil {
		return Flush(parent)
	}
	if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() {
		return nil
	}
	return err
}
