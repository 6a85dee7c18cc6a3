package ondisk

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// Copy makes an independent copy of a file or directory, with the modes of
// StoredMode, at a path that must not exist. The hash is that of the copy, even if
// the original changes meanwhile. Nothing is flushed, and after an error the
// caller removes what was written.
func Copy(ctx context.Context, from, to string, opts Options) (Summary, error) {
	root, err := Root(ctx, from, opts.Follow)
	if err != nil {
		return Summary{}, err
	}
	return CopyEntry(ctx, root, disk.At(to), opts)
}

// CopyEntry is Copy for a part of a tree, which may also be a symlink.
func CopyEntry(ctx context.Context, from disk.Entry, to disk.Place, opts Options) (Summary, error) {
	w := &walker{ctx: ctx, Options: opts}
	return w.from(from, func(e disk.Entry) (object.Node, error) { return w.copy(e, to) })
}

func (w *walker) copy(e disk.Entry, to disk.Place) (node object.Node, err error) {
	form := disk.Form{Mode: object.StoredMode(object.Dir, false), Stamp: w.Stamp}
	switch e.Kind {
	case object.File:
		if w.Link {
			return w.linkFile(e, to)
		}
		return w.copyFile(e, to)
	case object.Dir:
		err = to.MakeDir(form, func(dir *disk.Directory) (err error) {
			node, err = w.dir(e, func(child disk.Entry) (object.Node, error) { return w.copy(child, dir.At(child.Name)) })
			return err
		})
		return node, err
	case object.Symlink:
		target, err := e.Readlink()
		if err != nil {
			return object.Node{}, err
		}
		return w.symlink(e, target), to.MakeSymlink(form, target)
	default:
		return object.Node{}, e.RefuseSpecial()
	}
}

func (w *walker) copyFile(e disk.Entry, to disk.Place) (object.Node, error) {
	r, err := e.Open()
	if err != nil {
		return object.Node{}, err
	}
	defer r.Close()
	mode := object.StoredMode(object.File, object.Executable(r.Stat.Mode))
	scan, err := WriteFile(w.ctx, to, disk.Form{Mode: mode, Stamp: w.Stamp, WriteBehind: w.WriteBehind}, r)
	if err != nil {
		return object.Node{}, err
	}
	return w.file(e, scan, mode)
}

// linkFile hashes through the new name, which nobody else can point elsewhere.
func (w *walker) linkFile(e disk.Entry, to disk.Place) (object.Node, error) {
	if err := to.Link(e.Place); errors.Is(err, unix.EMLINK) {
		return w.copyFile(e, to)
	} else if err != nil {
		return object.Node{}, err
	}
	scan, stat, err := SumFile(w.ctx, to)
	if err != nil {
		return object.Node{}, err
	}
	return w.file(e, scan, stat.Mode)
}
