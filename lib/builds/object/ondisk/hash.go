// Package ondisk hashes, copies and normalises the files and trees of a file system, with the one parallel walker.
package ondisk

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Cache remembers the digests of files by their metadata, so that an unchanged
// file costs one stat. It decides what is safe to remember, and is called concurrently.
type Cache interface {
	Lookup(disk.Stat) (object.Digest, bool)
	// Remember is given the metadata from before the file was read.
	Remember(disk.Stat, object.Digest)
}

// Item is one hashed entry of a tree.
type Item struct {
	Path       string // below the root, which is ""
	Kind       object.Kind
	Hash       object.Hash
	Content    object.Content // of a file
	Executable bool
	Target     string // of a symlink
}

// Options adjust a walk. The zero value hashes exactly what is at the path.
type Options struct {
	Follow      bool          // follow a symlink at the root
	Admissible  bool          // refuse what CheckUnambiguous refuses
	Stamp       bool          // Copy: give copies the canonical time, not the present
	WriteBehind bool          // Copy: as in disk.Form
	Link        bool          // Copy: hard-link files. Normalize: leave files with other links as they are
	Cache       Cache         // HashPath only
	Each        func(Item)    // called concurrently, for a directory after its content
	Task        *observe.Task // counts files and bytes
}

// Summary describes a hashed tree.
type Summary struct {
	Hash         object.Hash
	Kind         object.Kind
	Files, Bytes int64 // regular files and their sizes
}

// HashPath computes the object hash of a file or directory.
func HashPath(ctx context.Context, path string, opts Options) (Summary, error) {
	root, err := Root(ctx, path, opts.Follow)
	if err != nil {
		return Summary{}, err
	}
	return HashEntry(ctx, root, opts)
}

// HashEntry is HashPath for a part of a tree, which may also be a symlink.
func HashEntry(ctx context.Context, e disk.Entry, opts Options) (Summary, error) {
	w := &walker{ctx: ctx, Options: opts}
	return w.from(e, w.hash)
}

// walker holds what hashing, copying and normalising share.
type walker struct {
	Options
	ctx          context.Context
	files, bytes atomic.Int64
}

func (w *walker) from(root disk.Entry, visit func(disk.Entry) (object.Node, error)) (Summary, error) {
	node, err := visit(root)
	return Summary{node.Hash, node.Kind, w.files.Load(), w.bytes.Load()}, err
}

// Root starts a walk of something that can be an object: a file or a directory.
func Root(ctx context.Context, path string, follow bool) (disk.Entry, error) {
	root, err := disk.Walk(ctx, disk.At(path))
	if err == nil && root.Kind == object.Symlink && follow {
		if path, err = filepath.EvalSymlinks(path); err == nil {
			root, err = disk.Walk(ctx, disk.At(path))
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		err = fault.Invalid.Errorf("%w", err)
	case err == nil && root.Kind == object.Symlink:
		err = fault.Invalid.Errorf("%q is a symlink, and an object is a file or a directory", path).
			WithHint("name what it points to")
	}
	return root, err
}

func (w *walker) hash(e disk.Entry) (object.Node, error) {
	switch e.Kind {
	case object.File:
		return w.hashFile(e)
	case object.Dir:
		return w.dir(e, w.hash)
	case object.Symlink:
		target, err := e.Readlink()
		return w.symlink(e, target), err
	default:
		return object.Node{}, e.RefuseSpecial()
	}
}

func (w *walker) hashFile(e disk.Entry) (object.Node, error) {
	if w.Cache != nil {
		if stat, err := e.Stat(); err == nil && stat.Kind == object.File {
			if digest, ok := w.Cache.Lookup(stat); ok {
				return w.file(e, object.Scan{Content: object.Content{Size: stat.Size, Digest: digest}}, stat.Mode)
			}
		}
	}
	scan, stat, err := SumFile(w.ctx, e.Place)
	if err != nil {
		return object.Node{}, err
	}
	if w.Cache != nil && scan.Size == stat.Size {
		w.Cache.Remember(stat, scan.Digest)
	}
	return w.file(e, scan, stat.Mode)
}

func (w *walker) file(e disk.Entry, scan object.Scan, mode uint32) (object.Node, error) {
	executable := object.Executable(mode)
	if w.Admissible && !executable && object.CollidesWith(scan.Head(), scan.Size, e.IsRoot()) != "" {
		return object.Node{}, object.CheckUnambiguous(e.Path(), scan.Head(), scan.Size, e.IsRoot())
	}
	w.files.Add(1)
	w.bytes.Add(scan.Size)
	if w.Task != nil {
		w.Task.Add(1, scan.Size)
	}
	return w.node(e, Item{Hash: scan.Hash(executable), Content: scan.Content, Executable: executable}), nil
}

func (w *walker) dir(e disk.Entry, visit func(disk.Entry) (object.Node, error)) (object.Node, error) {
	children, err := disk.Children(e, visit)
	if err != nil {
		return object.Node{}, err
	}
	return w.node(e, Item{Hash: object.DirHash(children)}), nil
}

func (w *walker) symlink(e disk.Entry, target string) object.Node {
	return w.node(e, Item{Hash: object.SymlinkHash(target), Target: target})
}

func (w *walker) node(e disk.Entry, item Item) object.Node {
	if w.Each != nil {
		item.Path, item.Kind = e.Rel(), e.Kind
		w.Each(item)
	}
	return object.Node{Name: e.Name, Kind: e.Kind, Hash: item.Hash}
}
