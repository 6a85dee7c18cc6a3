package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"sync"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// AttrsFunc chooses the logical attributes of the entry at path, "" for the
// root. It is called concurrently.
type AttrsFunc func(path string, stat disk.Stat) (fstree.Attrs, error)

// OwnAttrs gives every entry the owner and mode that it has on disk.
func OwnAttrs(_ string, stat disk.Stat) (fstree.Attrs, error) { return AttrsOf(stat) }

// Interned describes a new fs-tree.
type Interned struct {
	ondisk.Summary
	Source object.Hash // the object hash of the directory, as it was read
}

// Intern makes an fs-tree of the directory at path, copying the files that are not here yet.
func (s *Store) Intern(ctx context.Context, path string, attrs AttrsFunc) (Interned, error) {
	root, err := ondisk.Root(ctx, path, true)
	if err != nil {
		return Interned{}, err
	}
	if root.Kind != object.Dir {
		return Interned{}, fault.Invalid.Errorf("%q is a %s, and an fs-tree is made of a directory", path, root.Kind)
	}
	if err := s.refuseEnclosing(path); err != nil {
		return Interned{}, err
	}
	in := &interner{ctx: ctx, store: s, attrs: attrs, task: observe.Start(ctx, "interning", 0, 0)}
	defer in.task.Done()
	source, err := in.visit(root, "")
	if err != nil {
		return Interned{}, err
	}
	in.entries.Sort()
	hash, err := s.AdmitManifest(in.entries.All())
	if err == nil {
		s.complete.Store(hash, true)
	}
	return Interned{ondisk.Summary{Hash: hash, Kind: object.File, Files: in.task.Items.Load(), Bytes: in.task.Bytes.Load()}, source.Hash}, err
}

type interner struct {
	ctx     context.Context
	store   *Store
	attrs   AttrsFunc
	task    *observe.Task
	mu      sync.Mutex
	entries fstree.Manifest
}

func (in *interner) add(entry fstree.Entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.entries = append(in.entries, entry)
}

func (in *interner) visit(e disk.Entry, path string) (node object.Node, err error) {
	if err := fstree.CheckText(path); err != nil {
		return node, err
	}
	node = object.Node{Name: e.Name, Kind: e.Kind}
	switch e.Kind {
	case object.File:
		node.Hash, err = in.file(e, path)
	case object.Dir:
		node.Hash, err = in.dir(e, path)
	case object.Symlink:
		node.Hash, err = in.symlink(e, path)
	default:
		err = e.RefuseSpecial()
	}
	return node, err
}

func (in *interner) attrsOf(e disk.Entry, path string) (fstree.Attrs, error) {
	stat, err := e.Stat()
	if err != nil {
		return fstree.Attrs{}, err
	}
	return in.attrs(path, stat)
}

func (in *interner) dir(e disk.Entry, path string) (object.Hash, error) {
	attrs, err := in.attrsOf(e, path)
	if err != nil {
		return object.Hash{}, err
	}
	in.add(fstree.Dir(path, attrs))
	if path != "" {
		path += "/"
	}
	children, err := disk.Children(e, func(child disk.Entry) (object.Node, error) { return in.visit(child, path+child.Name) })
	return object.DirHash(children), err
}

func (in *interner) symlink(e disk.Entry, path string) (object.Hash, error) {
	attrs, err := in.attrsOf(e, path)
	if err != nil {
		return object.Hash{}, err
	}
	target, err := e.Readlink()
	in.add(fstree.Symlink(path, attrs.UID, attrs.GID, target))
	return object.SymlinkHash(target), err
}

func (in *interner) file(e disk.Entry, path string) (object.Hash, error) {
	r, err := e.Open()
	if err != nil {
		return object.Hash{}, err
	}
	defer r.Close()
	attrs, err := in.attrs(path, r.Stat)
	if err != nil {
		return object.Hash{}, err
	}
	content, err := in.store.admitFsFile(in.ctx, NewFsFile{Attrs: attrs, Size: r.Stat.Size}, r)
	if err != nil {
		return object.Hash{}, fmt.Errorf("%q: %w", e.Path(), err)
	}
	in.add(fstree.File(path, fstree.FileHash(attrs, content)))
	in.task.Add(1, r.Stat.Size)
	return content.Hash(object.Executable(r.Stat.Mode)), nil
}

// AdmitManifest makes an object of a stream of entries. Whether their fs-files
// are here is checked when it is published.
func (s *Store) AdmitManifest(entries fstree.Entries) (object.Hash, error) {
	sum := sha256.New()
	staged, err := s.stage(func(path string) error {
		form := disk.Form{Mode: object.StoredMode(object.File, false), Stamp: true}
		return disk.At(path).MakeFile(form, func(w *disk.Writer) error { return fstree.Write(io.MultiWriter(w, sum), entries) })
	})
	if err != nil {
		return object.Hash{}, err
	}
	hash := object.Hash(sum.Sum(nil))
	return hash, s.enqueueObject(staged, hash)
}
