package provider

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/fstree"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// manifestFiles lists the fs-files of the object at path, if it is a manifest.
// It verifies that first, so that a forged manifest makes nothing be fetched.
func manifestFiles(path string, want object.Hash) (files []object.FsFileHash, isTree bool, err error) {
	if stat, err := disk.At(path).Stat(); err != nil || stat.Kind != object.File || object.Executable(stat.Mode) {
		return nil, false, err
	}
	file, err := disk.At(path).Open()
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	sum := sha256.New()
	text := bufio.NewReader(io.TeeReader(file, sum))
	if head, _ := text.Peek(len(fstree.Header)); string(head) != fstree.Header {
		return nil, false, nil
	}
	for entry, err := range fstree.Scan(text) {
		if errors.Is(err, fault.Invalid) {
			return nil, false, nil // it only looks like one; admission checks its hash
		} else if err != nil {
			return nil, false, err
		}
		if entry.Kind == object.File {
			files = append(files, entry.Hash)
		}
	}
	return files, true, store.CheckObject(want, object.Hash(sum.Sum(nil)))
}

// fetchFiles admits those of the fs-files that are absent, each from the first
// provider that has it, and reports whether all are here now.
func (t *transfer) fetchFiles(ctx context.Context, wanted []object.FsFileHash) (whole bool, err error) {
	for len(wanted) > 0 {
		ended := t.claims.ended.Load()
		if wanted, err = t.working.Lacking(ctx, wanted); err != nil || len(wanted) == 0 {
			return err == nil, err
		}
		own := t.claims.take(wanted)
		left := own.files
		if t.claims.ended.Load() != ended { // what was absent a moment ago may have arrived
			left, err = t.working.Lacking(ctx, slices.Clone(left))
		}
		if err == nil {
			left, err = t.fetchClaimed(ctx, left)
		}
		t.claims.release(own)
		t.lacking = len(left)
		if err != nil || len(left) > 0 {
			return false, err
		}
		wanted = own.await()
	}
	return true, nil
}

func (t *transfer) fetchClaimed(ctx context.Context, wanted []object.FsFileHash) (left []object.FsFileHash, err error) {
	task := observe.Start(ctx, "importing "+t.subject().Name, int64(len(wanted)), 0)
	defer task.Done()
	for _, p := range t.content {
		if len(wanted) == 0 {
			break
		}
		arrived := make([]bool, len(wanted))
		var first sync.Once
		err := t.ask(ctx, p, func() error {
			return p.files(ctx, wanted, p.transport, func(hash object.FsFileHash, size int64) {
				first.Do(func() { t.use(ctx, p) })
				at, _ := slices.BinarySearchFunc(wanted, hash, object.FsFileHash.Compare)
				arrived[at] = !hash.IsZero()
				t.count(1, size)
				task.Add(1, size)
			})
		})
		if err != nil {
			return wanted, err
		}
		left = nil
		for i, hash := range wanted {
			if !arrived[i] {
				left = append(left, hash)
			}
		}
		wanted = left
	}
	return wanted, nil
}
