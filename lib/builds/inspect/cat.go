package inspect

import (
	"context"
	"io"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
)

// Cat writes a stored file to w: a file object, a file inside an object or an
// fs-tree, or an fs-tree's manifest. It is verified first, so that nothing of a
// damaged file is written; inside a directory that takes hashing the whole object.
func Cat(ctx context.Context, st *store.Store, part store.Part, w io.Writer) error {
	kind, err := st.Examine(ctx, part.Hash, nil)
	if err != nil {
		return err
	}
	st.Use(part.Hash)
	if kind == store.FsTree && part.Inner != "" {
		return catFsFile(ctx, st, part, w)
	}
	return st.Visit(ctx, part, func(e disk.Entry) error {
		if e.Kind != object.File {
			return notAFile(part, e.Kind)
		}
		if err := st.Rehash(ctx, part.Hash); err != nil {
			return err
		}
		return send(e.Place, w)
	})
}

func catFsFile(ctx context.Context, st *store.Store, part store.Part, w io.Writer) error {
	entries, err := st.Subtree(part)
	if err != nil {
		return err
	}
	if entries[0].Kind != object.File {
		return notAFile(part, entries[0].Kind)
	}
	if _, err := st.CheckFsFile(ctx, entries[0].Hash); err != nil {
		return err
	}
	return send(disk.At(st.FsFilePath(entries[0].Hash)), w)
}

func notAFile(part store.Part, kind object.Kind) error {
	return fault.Invalid.Errorf("%q is a %s, not a file", part, kind).
		WithHint("bobr-store ls %s lists what it holds; then name a file as NAME/inner/path", part.Hash)
}

func send(file disk.Place, w io.Writer) error {
	r, err := file.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.CopyBuffer(w, r, make([]byte, 256<<10))
	return err
}
