package upkeep

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/durable"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// removal lists what is to go, by paths from the store's root. It goes in the
// reverse order of publication, with a flush between the steps, so that a
// store verifies wherever the process or the power stops. Nothing needs free space.
type removal struct {
	junk    []string // scratch, logs and caches: nothing refers to them
	links   []string // refs, mappings and records
	trees   []string // materialised fs-trees
	objects []string
	fsFiles []*object.FsFileHash // into the survey, since there may be millions
}

func (r *removal) run(ctx context.Context, st *store.Store) error {
	total := len(r.junk) + len(r.links) + len(r.trees) + len(r.objects) + len(r.fsFiles)
	task := observe.Start(ctx, "removing", int64(total), 0)
	defer task.Done()
	if slices.ContainsFunc(r.links, func(path string) bool { return strings.HasPrefix(path, within(store.Cached, "")) }) {
		_ = disk.At(st.In(store.CacheNotes, store.CacheMeasured)).Unlink() // at worst its size reads too high
	}
	for _, paths := range [][]string{r.junk, r.links, r.trees, r.objects} {
		if err := removeAtOnce(ctx, st, paths, task); err != nil {
			return err
		}
	}
	return parallel.Each(ctx, len(r.fsFiles), func(i int) error {
		task.Add(1, 0)
		return disk.RemoveAll(st.FsFilePath(*r.fsFiles[i]))
	})
}

// removeAtOnce makes each entry vanish in one step. A directory first gets a
// temporary name, which is flushed, so that no half-removed one is ever trusted.
func removeAtOnce(ctx context.Context, st *store.Store, paths []string, task *observe.Task) error {
	dirs := map[string]bool{}
	for _, path := range paths {
		dirs[filepath.Dir(st.Dir()+"/"+path)] = true
	}
	hidden := make([]string, len(paths))
	err := parallel.Each(ctx, len(paths), func(i int) (err error) {
		hidden[i], err = unlinkOrHide(st.Dir() + "/" + paths[i])
		return disk.IgnoreAbsent(err)
	})
	if err == nil {
		err = durable.Flush(slices.Collect(maps.Keys(dirs))...)
	}
	if err != nil {
		return err
	}
	return parallel.Each(ctx, len(paths), func(i int) error {
		task.Add(1, 0)
		if hidden[i] == "" {
			return nil
		}
		return disk.RemoveAll(hidden[i])
	})
}

// unlinkOrHide removes a file or link, or renames a directory and returns its temporary path.
func unlinkOrHide(path string) (hidden string, err error) {
	err = disk.At(path).Unlink()
	if !errors.Is(err, unix.EISDIR) && !errors.Is(err, unix.EPERM) {
		return "", err
	}
	if isTemporary(filepath.Base(path)) {
		return path, nil
	}
	// On a full disk a name fits only where its directory has room, and that depends on the name.
	for range 1000 {
		hidden = durable.TempPath(filepath.Dir(path))
		if err = durable.Rename(path, hidden); !errors.Is(err, unix.ENOSPC) {
			break
		}
	}
	return hidden, err
}
