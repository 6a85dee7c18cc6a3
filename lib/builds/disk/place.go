// Package disk reads, writes and removes trees relative to directory
// descriptors. It follows no symlink and never opens a special file, and paths
// may be longer than PATH_MAX. It holds the one tree walker.
package disk

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Place is where an entry is, or will be: a name in an open directory, or a path.
type Place struct {
	in   *Directory // nil when Name is a path
	Name string
}

// At is the place with this path. Only its last component is kept from being a symlink.
func At(path string) Place { return Place{Name: path} }

// IsRoot reports whether the place was given as a path.
func (p Place) IsRoot() bool { return p.in == nil }

// Rel is the path below the root place, "" for the root itself.
func (p Place) Rel() string {
	var names []string
	for ; p.in != nil; p = p.in.place {
		names = append(names, p.Name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/")
}

// Path is the whole path, for messages.
func (p Place) Path() string {
	if p.in == nil {
		return p.Name
	}
	root := p
	for root.in != nil {
		root = root.in.place
	}
	return strings.TrimSuffix(root.Name, "/") + "/" + p.Rel()
}

// call runs a system call on the place, given the descriptor of its directory.
func (p Place) call(op string, syscall func(dirfd int) error) error {
	return p.inDir(func(dirfd int) error { return p.retry(op, func() error { return syscall(dirfd) }) })
}

// retry runs a system call again if a signal interrupts it, and names the place in its error.
func (p Place) retry(op string, syscall func() error) error {
	for {
		err := syscall()
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: p.Path(), Err: err}
		}
	}
}

func (p Place) inDir(use func(dirfd int) error) error {
	if p.in == nil {
		return use(unix.AT_FDCWD)
	}
	return p.in.withDescriptor(use)
}

func (p Place) open(flags int, mode uint32) (fd int, err error) {
	err = p.call("open", func(dirfd int) (err error) {
		fd, err = unix.Openat(dirfd, p.Name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
		return err
	})
	return fd, err
}

// Stat describes the entry itself, even if it is a symlink.
func (p Place) Stat() (Stat, error) {
	var raw unix.Stat_t
	err := p.call("stat", func(dirfd int) error { return unix.Fstatat(dirfd, p.Name, &raw, unix.AT_SYMLINK_NOFOLLOW) })
	return statOf(&raw), err
}

// Readlink returns the target of the symlink.
func (p Place) Readlink() (string, error) {
	// A first buffer of full size would double the stack of every goroutine that comes here.
	for buf := make([]byte, 128); ; buf = make([]byte, 8*len(buf)) {
		var n int
		err := p.call("readlink", func(dirfd int) (err error) {
			n, err = unix.Readlinkat(dirfd, p.Name, buf)
			return err
		})
		if n < len(buf) {
			return string(buf[:max(n, 0)]), err
		}
	}
}

// Descend calls use with the place at the slash-separated path rel below p. No
// component on the way may be a symlink.
func (p Place) Descend(rel string, use func(Place) error) error {
	if rel == "" {
		return use(p)
	}
	dir, err := p.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	name, rest, _ := strings.Cut(rel, "/")
	return dir.At(name).Descend(rest, use)
}
