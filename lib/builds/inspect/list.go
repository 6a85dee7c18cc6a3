// Package inspect answers questions about stored content: what an object is,
// what it holds, and how two differ. Ordinary objects and fs-trees look alike to it.
package inspect

import (
	"context"
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
	"bobr/lib/builds/store"
	"bobr/lib/parallel"
)

// Path is a path as a line of output has it. JSON can hold only UTF-8, so any other name comes in hex too.
type Path struct {
	Path string `json:"path"`
	Hex  string `json:"path_hex,omitempty"`
}

// PathOf prepares a path for output.
func PathOf(text string) Path {
	if utf8.ValidString(text) {
		return Path{Path: text}
	}
	return Path{text, hex.EncodeToString([]byte(text))}
}

// Item is one entry of a tree.
type Item struct {
	Path
	Kind       object.Kind       `json:"kind"`
	Bytes      int64             `json:"bytes"`
	Executable bool              `json:"executable,omitempty"`
	Digest     object.Digest     `json:"sha256,omitzero"`
	Target     string            `json:"target,omitempty"`
	FsFile     object.FsFileHash `json:"fs_file_hash,omitzero"`
	*Owned                       // only in an fs-tree
}

// Owned is fstree.Attrs for output.
type Owned struct {
	UID  uint32 `json:"uid"`
	GID  uint32 `json:"gid"`
	Mode uint32 `json:"mode"`
}

// Listing is a tree's entries in byte order of their paths; the root's is "".
type Listing struct {
	Items []Item
	store *store.Store // holds the fs-files, whose details are read only on demand
}

// ListPath lists a file or directory anywhere on disk.
func ListPath(ctx context.Context, path string) (Listing, error) {
	root, err := ondisk.Root(ctx, path, false)
	if err != nil {
		return Listing{}, err
	}
	return listEntry(ctx, root)
}

func listEntry(ctx context.Context, root disk.Entry) (Listing, error) {
	var mu sync.Mutex
	var items []Item
	base := root.Rel()
	_, err := ondisk.HashEntry(ctx, root, ondisk.Options{Each: func(it ondisk.Item) {
		mu.Lock()
		defer mu.Unlock()
		items = append(items, Item{
			Path: relative(it.Path, base), Kind: it.Kind, Target: it.Target,
			Bytes: it.Content.Size, Digest: it.Content.Digest, Executable: it.Executable,
		})
	}})
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Path.Path, b.Path.Path) })
	return Listing{Items: items}, err
}

func relative(path, base string) Path { return PathOf(strings.TrimPrefix(path[len(base):], "/")) }

// List lists an object or a part of one.
func List(ctx context.Context, st *store.Store, part store.Part) (listing Listing, err error) {
	kind, err := st.Examine(ctx, part.Hash, nil)
	if err != nil {
		return listing, err
	}
	if kind != store.FsTree {
		err = st.Visit(ctx, part, func(e disk.Entry) (err error) {
			listing, err = listEntry(ctx, e)
			return err
		})
		return listing, err
	}
	entries, err := st.Subtree(part)
	items := make([]Item, len(entries))
	for i, e := range entries {
		items[i] = Item{Path: relative(e.Path, part.Inner), Kind: e.Kind, Target: e.Target, FsFile: e.Hash}
		if e.Kind != object.File {
			items[i].Owned = (*Owned)(&e.Attrs)
		}
	}
	return Listing{items, st}, err
}

// Items returns a part's own entry and all below it, with all their fields and
// with paths from the root of the object.
func Items(ctx context.Context, st *store.Store, part store.Part) ([]Item, error) {
	l, err := List(ctx, st, part)
	if err != nil {
		return nil, err
	}
	return l.Items, parallel.Each(ctx, len(l.Items), func(i int) error {
		l.Items[i].Path = PathOf(path.Join(part.Inner, l.Items[i].Path.Path))
		return l.detail(ctx, &l.Items[i])
	})
}

// ItemAt returns the first of Items.
func ItemAt(ctx context.Context, st *store.Store, part store.Part) (Item, error) {
	l, err := List(ctx, st, part)
	if err != nil {
		return Item{}, err
	}
	item := l.Items[0]
	item.Path = PathOf(part.Inner)
	err = l.detail(ctx, &item)
	return item, err
}

// detail reads what a manifest does not say about a file.
func (l Listing) detail(ctx context.Context, item *Item) error {
	if item.FsFile.IsZero() {
		return nil
	}
	r, attrs, err := l.store.OpenFsFile(item.FsFile)
	if err != nil {
		return err
	}
	defer r.Close()
	scan, err := object.Sum(ctx, nil, r)
	item.Bytes, item.Digest = scan.Size, scan.Digest
	item.Owned, item.Executable = (*Owned)(&attrs), object.Executable(attrs.Mode)
	return err
}
