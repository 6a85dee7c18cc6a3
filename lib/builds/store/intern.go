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
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// AttrsFunc chooses the logical attributes of the entry at path, "" for the
// root. It is called concurrently.
type AttrsFunc func(path string, stat disk.Stat) (fstree.Attrs, error)

// OwnAttrs gives every entry the owner and mode that it has on disk.
func OwnAttrs(_ string, stat disk.Stat) (fstree.Attrs, error) { return AttrsOf(stat) }

// Intern makes an fs-tree of the directory at path, copying the files that are not here yet.
func (s *Store) Intern(ctx context.Context, path string, attrs AttrsFunc) (object.Summary, error) {
	root, err := object.Root(ctx, path, true)
	if err != nil {
		return object.Summary{}, err
	}
	if root.Kind != disk.Dir {
		return object.Summary{}, fault.Invalid.Errorf("%q is a %s, and an fs-tree is made of a directory", path, root.Kind)
	}
	if err := s.refuseEnclosing(path); err != nil {
		return object.Summary{}, err
	}
	in := &interner{ctx: ctx, store: s, attrs: attrs, task: observe.Start(ctx, "interning", 0, 0)}
	defer in.task.Done()
	if err := in.visit(root, ""); err != nil {
		return object.Summary{}, err
	}
	in.entries.Sort()
	hash, err := s.AdmitManifest(in.entries.All())
	if err == nil {
		s.complete.Store(hash, true)
	}
	return object.Summary{Hash: hash, Kind: object.File, Files: in.task.Items.Load(), Bytes: in.task.Bytes.Load()}, err
}

type interner struct {
	ctx     context.Context
	store   *Store
	attrs   AttrsFunc
	task    *observe.Task
	mu      sync.Mutex
	entries fstree.Manifest
}

func (in *interner) visit(e disk.Entry, path string) error {
	if err := fstree.CheckText(path); err != nil {
		return err
	}
	entry, err := in.describe(e, path)
	if err != nil {
		return err
	}
	in.mu.Lock()
	in.entries = append(in.entries, entry)
	in.mu.Unlock()
	if e.Kind != disk.Dir {
		return nil
	}
	if path != "" {
		path += "/"
	}
	return e.EachChild(func(child disk.Entry) error { return in.visit(child, path+child.Name) })
}

func (in *interner) describe(e disk.Entry, path string) (fstree.Entry, error) {
	if e.Kind == disk.Special {
		return fstree.Entry{}, e.RefuseSpecial()
	}
	if e.Kind == disk.File {
		hash, err := in.file(e, path)
		return fstree.File(path, hash), err
	}
	stat, err := e.Stat()
	if err != nil {
		return fstree.Entry{}, err
	}
	attrs, err := in.attrs(path, stat)
	if err != nil || e.Kind == disk.Dir {
		return fstree.Dir(path, attrs), err
	}
	target, err := e.Readlink()
	return fstree.Symlink(path, attrs.UID, attrs.GID, target), err
}

func (in *interner) file(e disk.Entry, path string) (hash object.FsFileHash, err error) {
	r, err := e.Open()
	if err != nil {
		return hash, err
	}
	defer r.Close()
	attrs, err := in.attrs(path, r.Stat)
	if err != nil {
		return hash, err
	}
	if hash, err = in.store.AdmitFsFile(in.ctx, NewFsFile{Attrs: attrs, Size: r.Stat.Size}, r); err != nil {
		return hash, fmt.Errorf("%q: %w", e.Path(), err)
	}
	in.task.Add(1, r.Stat.Size)
	return hash, nil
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
