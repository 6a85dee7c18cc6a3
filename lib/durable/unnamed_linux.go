package durable

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// Without privilege, an unnamed file can be linked only through /proc.
const descriptorDir = "/proc/self/fd/"

var haveProc = sync.OnceValue(func() bool { return unix.Access(descriptorDir, unix.X_OK) == nil })

func openUnnamed(dir string, mode fs.FileMode) (*os.File, error) {
	if !haveProc() {
		return nil, errors.ErrUnsupported
	}
	f, err := os.OpenFile(dir, unix.O_TMPFILE|os.O_WRONLY, mode)
	if errors.Is(err, unix.EPERM) { // also how ext4 says that dir has just been removed
		return nil, errors.ErrUnsupported
	}
	return f, err
}

func linkUnnamed(f *os.File, path string) error {
	from := descriptorDir + strconv.Itoa(int(f.Fd()))
	if err := unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &fs.PathError{Op: "link", Path: path, Err: err}
	}
	return nil
}
