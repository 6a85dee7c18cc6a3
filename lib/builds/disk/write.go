package disk

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/object"
	"bobr/lib/durable"
	"bobr/lib/fault"
)

// Form is the metadata that an entry is given, whatever the umask.
type Form struct {
	Mode        uint32 // not for symlinks
	Chown       bool   // whether to set UID and GID, which are ids on disk
	UID, GID    uint32
	Stamp       bool // whether to set the canonical time
	WriteBehind bool // a file that will be flushed, and so may start for the disk at once
}

// Shape gives the existing entry at p its form.
func (p Place) Shape(kind object.Kind, form Form) error { return form.apply(kind, p) }

// entry is a Place or, to spare the kernel a lookup for each change, a descriptor.
type entry interface {
	chown(uid, gid int) error
	chmod(mode uint32) error
	stamp() error
}

// apply sets the owner first, because changing it clears set-id bits.
func (f Form) apply(kind object.Kind, e entry) (err error) {
	if f.Chown {
		err = e.chown(int(f.UID), int(f.GID))
	}
	if err == nil && kind != object.Symlink {
		err = e.chmod(f.Mode)
	}
	if err == nil && f.Stamp {
		err = e.stamp()
	}
	return err
}

func (p Place) chown(uid, gid int) error {
	return p.call("chown", func(dirfd int) error { return unix.Fchownat(dirfd, p.Name, uid, gid, unix.AT_SYMLINK_NOFOLLOW) })
}

func (p Place) stamp() error {
	canonical := unix.NsecToTimespec(object.CanonicalTime)
	return p.setTimes([]unix.Timespec{canonical, canonical})
}

func (p Place) chmod(mode uint32) error {
	return p.call("chmod", func(dirfd int) error { return unix.Fchmodat(dirfd, p.Name, mode, 0) })
}

// Touch sets the times of p to now.
func (p Place) Touch() error { return p.setTimes(nil) }

func (p Place) setTimes(times []unix.Timespec) error {
	return p.call("set the time of", func(dirfd int) error {
		return unix.UtimesNanoAt(dirfd, p.Name, times, unix.AT_SYMLINK_NOFOLLOW)
	})
}

// Writer is a new file being filled.
type Writer struct {
	descriptor
	writeBehind bool
	behind      durable.WriteBehind
}

// MakeFile creates a file, which must not exist, lets fill write it, and gives it its form.
func (p Place) MakeFile(form Form, fill func(*Writer) error) error {
	fd, err := p.open(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return explainCollision(err)
	}
	w := &Writer{descriptor: descriptor{p, fd}, writeBehind: form.WriteBehind, behind: durable.WriteBehind{Evict: true}}
	err = fill(w)
	w.behind.Wait()
	if err == nil {
		err = form.apply(object.File, w)
	}
	if closeErr := unix.Close(fd); err == nil && closeErr != nil {
		err = &fs.PathError{Op: "close", Path: p.Path(), Err: closeErr}
	}
	return err
}

// descriptor is an open file or directory.
type descriptor struct {
	place Place
	fd    int
}

func (d descriptor) chown(uid, gid int) error {
	return d.place.retry("chown", func() error { return unix.Fchown(d.fd, uid, gid) })
}

func (d descriptor) chmod(mode uint32) error {
	return d.place.retry("chmod", func() error { return unix.Fchmod(d.fd, mode) })
}

func (d descriptor) stamp() error {
	return d.place.retry("set the time of", func() error { return setFileTime(d.fd, object.CanonicalTime) })
}

// WriteFile is MakeFile for bytes held in memory.
func (p Place) WriteFile(form Form, data []byte) error {
	return p.MakeFile(form, func(w *Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func (w *Writer) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		err = w.place.retry("write", func() error {
			n, err := unix.Write(w.fd, data[written:])
			written += max(n, 0)
			return err
		})
	}
	if w.writeBehind {
		w.behind.Wrote(w.fd, written)
	}
	return written, err
}

// Clone makes the file share the blocks of from, where the file system can.
func (w *Writer) Clone(from *Reader) bool { return cloneFile(w.fd, from.fd) == nil }

// MakeDir creates a directory, which must not exist, lets fill populate it, and gives it its form.
func (p Place) MakeDir(form Form, fill func(*Directory) error) error {
	if err := p.call("mkdir", func(dirfd int) error { return unix.Mkdirat(dirfd, p.Name, 0o700) }); err != nil {
		return explainCollision(err)
	}
	dir, err := p.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := fill(dir); err != nil {
		return err
	}
	return dir.withDescriptor(func(fd int) error { return form.apply(object.Dir, descriptor{p, fd}) })
}

// MakeSymlink creates a symlink, which must not exist, and gives it its form.
func (p Place) MakeSymlink(form Form, target string) error {
	if err := p.call("symlink", func(dirfd int) error { return unix.Symlinkat(target, dirfd, p.Name) }); err != nil {
		return explainCollision(err)
	}
	return p.Shape(object.Symlink, form)
}

// Link makes p a further name of the file or symlink at from.
func (p Place) Link(from Place) error {
	return explainCollision(p.call("link", func(dirfd int) error {
		return from.inDir(func(fromDir int) error { return unix.Linkat(fromDir, from.Name, dirfd, p.Name, 0) })
	}))
}

// explainCollision names the one reason why two names of a tree can meet in a new directory.
func explainCollision(err error) error {
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return fault.Conflict.Errorf("%w", err).
		WithHint("names that differ only in letter case need a case-sensitive file system")
}

// Replace puts what create makes, a file or symlink, in the place of p. It
// flushes nothing, so it is for trees that are still being staged.
func (p Place) Replace(create func(temp Place) error) error {
	temp := Place{p.in, durable.TempPath(filepath.Dir(p.Name))}
	err := create(temp)
	if err == nil {
		err = p.call("rename", func(dirfd int) error { return durable.ReplaceIn(dirfd, temp.Name, p.Name) })
	}
	if err != nil {
		_ = temp.Unlink()
	}
	return err
}
