package ondisk

import (
	"context"
	"os"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
)

// Normalize gives a tree the stored form in place (this user as its owner, the
// modes of StoredMode, the canonical time) and hashes it. An inode with other
// links is never changed: unless opts.Link, the tree gets a copy in its stead.
func Normalize(ctx context.Context, path string, opts Options) (Summary, error) {
	root, err := Root(ctx, path, false)
	if err != nil {
		return Summary{}, err
	}
	n := normalizer{&walker{ctx: ctx, Options: opts}, uint32(os.Geteuid()), uint32(os.Getegid())}
	n.Stamp = true
	return n.from(root, n.visit)
}

type normalizer struct {
	*walker
	uid, gid uint32
}

func (n normalizer) visit(e disk.Entry) (object.Node, error) {
	stat, err := e.Stat()
	if err != nil {
		return object.Node{}, err
	}
	form := disk.Form{
		Mode:  object.StoredMode(e.Kind, object.Executable(stat.Mode)),
		Chown: stat.UID != n.uid || stat.GID != n.gid, UID: n.uid, GID: n.gid,
		Stamp: true,
	}
	switch {
	case e.Kind == object.Dir:
		return n.visitDir(e, form)
	case e.Kind == object.Special, stat.Links > 1 && n.Link:
		return n.hash(e)
	case stat.Links > 1:
		return n.unshare(e)
	}
	if err := e.Shape(e.Kind, form); err != nil {
		return object.Node{}, err
	}
	return n.hash(e)
}

func (n normalizer) visitDir(e disk.Entry, form disk.Form) (object.Node, error) {
	if err := e.MakeWritable(); err != nil {
		return object.Node{}, err
	}
	node, err := n.dir(e, n.visit)
	if err != nil {
		return object.Node{}, err
	}
	return node, e.Shape(object.Dir, form)
}

// unshare replaces a file or symlink by a copy of itself.
func (n normalizer) unshare(e disk.Entry) (node object.Node, err error) {
	err = e.Replace(func(temp disk.Place) (err error) {
		node, err = n.copy(e, temp)
		return err
	})
	return node, err
}
