package disk

import (
	"context"
	"errors"
	"io/fs"

	"bobr/lib/builds/object"

	"golang.org/x/sys/unix"
)

// RemoveAll removes path and all below it, read-only directories included, and
// needs no free space. It changes the mode of no file, since files may be shared.
// A path that does not exist is no error.
func RemoveAll(path string) error {
	root, err := Walk(context.Background(), At(path))
	if err != nil {
		return IgnoreAbsent(err)
	}
	root.walk.anyDepth = true
	return remove(root)
}

func remove(e Entry) error {
	if e.Kind != object.Dir {
		return IgnoreAbsent(e.Unlink())
	}
	rmdir := func(dirfd int) error { return unix.Unlinkat(dirfd, e.Name, unix.AT_REMOVEDIR) }
	if e.inDir(rmdir) == nil {
		return nil
	}
	if err := e.MakeWritable(); err != nil {
		return IgnoreAbsent(err)
	}
	if err := e.EachChild(remove); err != nil {
		return IgnoreAbsent(err)
	}
	return IgnoreAbsent(e.call("rmdir", rmdir))
}

// Unlink removes the file or symlink at p.
func (p Place) Unlink() error {
	return p.call("unlink", func(dirfd int) error { return unix.Unlinkat(dirfd, p.Name, 0) })
}

// MakeWritable lets the owner list, change and move p, if it is a directory.
func (p Place) MakeWritable() error {
	stat, err := p.Stat()
	if err != nil || stat.Kind != object.Dir || stat.Mode&0o700 == 0o700 {
		return err
	}
	return p.chmod(stat.Mode | 0o700)
}

// IgnoreAbsent returns err, unless that says that something does not exist.
func IgnoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
