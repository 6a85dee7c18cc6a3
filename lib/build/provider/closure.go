package provider

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"

	"bobr/lib/build/disk"
	"bobr/lib/build/fstree"
	"bobr/lib/build/object"
	"bobr/lib/build/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// manifestFiles lists the fs-files of the object at path, if it is a manifest.
// It verifies that first, so that a forged manifest makes nothing be fetched.
func manifestFiles(path string, want object.Hash) (files []object.FsFileHash, isTree bool, err error) {
	if stat, err := disk.At(path).Stat(); err != nil || stat.Kind != disk.File || object.Executable(stat.Mode) {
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

// fetchFiles admits sorted fs-files, each from the first provider that has it,
// and reports whether all are here now. It leaves those that another transfer is fetching to that one.
func (t *transfer) fetchFiles(ctx context.Context, wanted []object.FsFileHash) (whole bool, err error) {
	for len(wanted) > 0 {
		mine, theirs, release, wait := t.claims.take(wanted)
		left, err := t.fetchClaimed(ctx, mine)
		release()
		if t.lacking = len(left); err != nil || len(left) > 0 {
			return false, err
		}
		wait()
		if wanted, err = t.working.Lacking(ctx, theirs); err != nil {
			return false, err
		}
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
				arrived[at] = true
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

// claims keeps concurrent imports of related trees from fetching their common files twice.
type claims struct {
	mu     sync.Mutex
	active []*claim
}

type claim struct {
	files []object.FsFileHash // sorted
	done  chan struct{}
}

// take divides sorted files into the caller's and those already claimed. The
// caller calls release before wait, so no two wait for each other.
func (c *claims) take(files []object.FsFileHash) (mine, theirs []object.FsFileHash, release, wait func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	awaited := map[*claim]bool{}
	for _, hash := range files {
		holder := slices.IndexFunc(c.active, func(other *claim) bool {
			_, found := slices.BinarySearchFunc(other.files, hash, object.FsFileHash.Compare)
			return found
		})
		if holder < 0 {
			mine = append(mine, hash)
		} else {
			theirs, awaited[c.active[holder]] = append(theirs, hash), true
		}
	}
	own := &claim{mine, make(chan struct{})}
	c.active = append(c.active, own)
	release = func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.active = slices.DeleteFunc(c.active, func(other *claim) bool { return other == own })
		close(own.done)
	}
	wait = func() {
		for other := range awaited {
			<-other.done
		}
	}
	return mine, theirs, release, wait
}
