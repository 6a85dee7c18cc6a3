package publisher

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// An uploaded key is never replaced, so each producer hashes the very bytes that it writes.

func fsFileProducer(ctx context.Context, from *store.Store, hash object.FsFileHash) producer {
	return func(w io.Writer) (h repoformat.Header, err error) {
		file, attrs, err := from.OpenFsFile(hash)
		if err != nil {
			return h, err
		}
		defer file.Close()
		scan, err := object.Sum(ctx, w, file)
		if err == nil && fstree.FileHash(attrs, scan.Content) != hash {
			err = fault.Corrupt.Errorf("fs-file %s is damaged in the store", hash).WithHint("run bobr-store verify --repair")
		}
		return repoformat.Header{Shape: repoformat.FsFile, Attrs: attrs}, err
	}
}

func objectProducer(ctx context.Context, from *store.Store, hash object.Hash) producer {
	return func(w io.Writer) (h repoformat.Header, err error) {
		root, err := disk.Walk(ctx, disk.At(from.ObjectPath(hash)))
		if err != nil {
			return h, err
		}
		var actual object.Hash
		if root.Kind == object.Dir {
			h.Shape = repoformat.DirObject
			actual, err = writeDirectory(ctx, w, root)
		} else {
			err = withFile(root.Place, repoformat.TarEntry{}, func(e repoformat.TarEntry, content io.Reader) (err error) {
				h.Executable = e.Executable
				actual, err = repoformat.CopyFile(ctx, w, content, e)
				return err
			})
		}
		if err != nil {
			return h, fmt.Errorf("object %s: %w", hash, err)
		}
		return h, store.CheckObject(hash, actual)
	}
}

func withFile(at disk.Place, e repoformat.TarEntry, use func(repoformat.TarEntry, io.Reader) error) error {
	file, err := at.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	e.Size, e.Executable = file.Stat.Size, object.Executable(file.Stat.Mode)
	return use(e, file)
}

func writeDirectory(ctx context.Context, w io.Writer, root disk.Entry) (object.Hash, error) {
	listed, err := list(root)
	if err != nil {
		return object.Hash{}, err
	}
	tar := repoformat.NewTarWriter(w)
	if err := listed.writeChildren(ctx, tar, root.Place); err != nil {
		return object.Hash{}, err
	}
	return tar.Close()
}

// node is an entry of a directory object. The walker runs in parallel and in no
// order, so a tree is listed first and then read in the order of the tar profile.
type node struct {
	name     string
	kind     object.Kind
	children []node
}

func list(e disk.Entry) (n node, err error) {
	n = node{name: e.Name, kind: e.Kind}
	if e.Kind == object.Dir {
		n.children, err = disk.Children(e, list)
		slices.SortFunc(n.children, func(a, b node) int { return strings.Compare(a.name, b.name) })
	}
	return n, err
}

func (n node) writeChildren(ctx context.Context, tar *repoformat.TarWriter, at disk.Place) error {
	dir, err := at.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, child := range n.children {
		if err := child.write(ctx, tar, dir.At(child.name)); err != nil {
			return err
		}
	}
	return nil
}

func (n node) write(ctx context.Context, tar *repoformat.TarWriter, at disk.Place) (err error) {
	e := repoformat.TarEntry{Path: at.Rel(), Kind: n.kind}
	switch n.kind {
	case object.Dir:
		if err := tar.Add(ctx, e, nil); err != nil {
			return err
		}
		return n.writeChildren(ctx, tar, at)
	case object.Symlink:
		if e.Target, err = at.Readlink(); err != nil {
			return err
		}
		return tar.Add(ctx, e, nil)
	}
	return withFile(at, e, func(e repoformat.TarEntry, content io.Reader) error { return tar.Add(ctx, e, content) })
}
