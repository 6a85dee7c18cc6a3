package inspect

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/parallel"
)

// Object is an object's kind and size. For an fs-tree the size is that of the tree it describes.
type Object struct {
	Hash     object.Hash `json:"object_hash"`
	Kind     store.Kind  `json:"kind"`
	Files    int64       `json:"files"`
	Bytes    int64       `json:"bytes"`
	Complete bool        `json:"complete"`
	LastUsed time.Time   `json:"last_used,omitzero"`
}

// Measure describes an object from metadata alone.
func Measure(ctx context.Context, st *store.Store, hash object.Hash) (Object, error) {
	kind, fsFiles, err := st.FsFilesOf(ctx, hash)
	if err != nil {
		return Object{}, err
	}
	var files, bytes atomic.Int64
	count := func(stat disk.Stat) {
		if stat.Kind == object.File {
			files.Add(1)
			bytes.Add(stat.Size)
		}
	}
	if kind == store.FsTree {
		err = statFsFiles(ctx, st, fsFiles, count)
	} else {
		err = st.Visit(ctx, store.Part{Hash: hash}, func(e disk.Entry) error { return e.StatAll(count) })
	}
	if err != nil {
		return Object{}, err
	}
	used, err := st.LastUse(hash)
	complete := kind != store.FsTree || files.Load() == int64(len(fsFiles))
	return Object{hash, kind, files.Load(), bytes.Load(), complete, used.UTC().Truncate(time.Second)}, err
}

func statFsFiles(ctx context.Context, st *store.Store, hashes []object.FsFileHash, visit func(disk.Stat)) error {
	return parallel.Each(ctx, len(hashes), func(i int) error {
		stat, err := disk.At(st.FsFilePath(hashes[i])).Stat()
		if err == nil {
			visit(stat)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}

// Description is all that the store knows of an object.
type Description struct {
	Object
	Path string `json:"path"`
	// KeptBy lists what spares it from a plain collection: "keep", "ref:NAME" and "fs-tree-ref:NAME".
	KeptBy []string      `json:"kept_by"`
	Record *store.Record `json:"record,omitempty"`
}

// Describe is Measure with the object's record and its roots, which come from Store.RootsOf.
func Describe(ctx context.Context, st *store.Store, hash object.Hash, roots store.Roots) (Description, error) {
	measured, err := Measure(ctx, st, hash)
	d := Description{Object: measured, Path: st.ObjectPath(hash), KeptBy: append([]string{}, roots[hash]...)}
	if record, ok := st.Record(hash); ok {
		d.Record = &record
	}
	return d, err
}
