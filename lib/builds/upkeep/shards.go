package upkeep

import (
	"context"
	"strings"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
)

// eachFsFile calls file for every fs-file, and other for whatever else lies in
// fs-files/, temporary entries included. Both are called concurrently.
func eachFsFile(ctx context.Context, st *store.Store, file func(disk.Entry, object.FsFileHash) error, other func(disk.Entry)) error {
	root, err := disk.Walk(ctx, disk.At(st.AreaDir(store.FsFiles)))
	if err != nil {
		return err
	}
	return root.EachChild(func(shard disk.Entry) error {
		if shard.Kind != object.Dir || len(shard.Name) != 2 {
			other(shard)
			return nil
		}
		return shard.EachChild(func(e disk.Entry) error {
			if hash, ok := object.Decode[object.FsFileHash](e.Name); ok && strings.HasPrefix(e.Name, shard.Name) {
				return file(e, hash)
			}
			other(e)
			return nil
		})
	})
}

// fsFilePath is where an fs-file belongs, from the store's root.
func fsFilePath(st *store.Store, hash object.FsFileHash) string {
	return strings.TrimPrefix(st.FsFilePath(hash), st.Dir()+"/")
}
