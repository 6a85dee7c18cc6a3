package trace

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// This file has the ways of looking at the machine that a reader of a Record needs
// too, in order to tell whether the record still holds.

// Listing is the names in a directory, with their types.
type Listing map[string]object.Kind

// List reads a directory.
func List(dir string) (Listing, error) {
	entries, err := os.ReadDir(dir)
	listing := make(Listing, len(entries))
	for _, entry := range entries {
		kind := object.Special
		switch entry.Type() {
		case 0:
			kind = object.File
		case fs.ModeDir:
			kind = object.Dir
		case fs.ModeSymlink:
			kind = object.Symlink
		}
		listing[entry.Name()] = kind
	}
	return listing, err
}

// Digest identifies the listing.
func (l Listing) Digest() object.Digest {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(l)) {
		text = append(append(append(text, byte(l[name])), name...), 0)
	}
	return sha256.Sum256(text)
}

// Granted returns which of R_OK and W_OK the user has for path.
func Granted(path string) (granted uint32) {
	for _, permission := range []uint32{unix.R_OK, unix.W_OK} {
		if unix.Access(path, permission) == nil {
			granted |= permission
		}
	}
	return granted
}

// LookPath returns the first executable file of that name in dirs, or "".
func LookPath(dirs []string, name string) string {
	for _, dir := range dirs {
		if path := InDir(dir, name); isProgram(path) {
			return path
		}
	}
	return ""
}

// InDir is the path of a name in a directory of PATH, where "" is the working directory.
func InDir(dir, name string) string {
	if dir == "" {
		dir = "."
	}
	return strings.TrimRight(dir, "/") + "/" + name
}

func isProgram(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && unix.Access(path, unix.X_OK) == nil
}

// SameVersion reports whether two stats show one file with no change between them.
func SameVersion(a, b disk.Stat) bool {
	return a.Dev == b.Dev && a.Ino == b.Ino && a.Size == b.Size && a.Mtime == b.Mtime && a.Ctime == b.Ctime && a.Mode == b.Mode
}

// SameFile reports whether two descriptors lead to one file.
func SameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// WriteAll writes to stdout or stderr. Unlike os.File it does not end the process if the reader has gone.
func WriteAll(to *os.File, data []byte) error {
	raw, err := to.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		for len(data) > 0 && err == nil {
			var n int
			n, err = unix.Write(int(fd), data)
			data = data[max(n, 0):]
			if errors.Is(err, unix.EAGAIN) {
				_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, -1)
			}
			if errors.Is(err, unix.EINTR) {
				err = nil
			}
		}
	})
	return errors.Join(err, controlErr)
}

// RealPath resolves the symlinks in an absolute path, as far as it exists.
func RealPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	path = filepath.Clean(path)
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}
