// Package upkeep looks after a store as a whole: it measures, verifies, repairs and collects.
package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/store"
	"bobr/lib/observe"
)

// Size is an amount of space. An inode with several names counts once.
type Size struct {
	Bytes     int64 `json:"bytes"`      // the sizes of regular files
	DiskBytes int64 `json:"disk_bytes"` // the blocks of everything, directories and links too
}

// AreaUsage is the space that one entry of the store's root takes.
type AreaUsage struct {
	Area  string `json:"area"`
	Files int64  `json:"files"`
	Size
}

// Usage is the space that a store takes. Its Bytes are those of content alone.
type Usage struct {
	Objects int   `json:"objects"`
	FsFiles int64 `json:"fs_files"`
	Size

	Areas []AreaUsage `json:"-"`
}

// Measure adds up everything in the store's root, and the cache of file hashes unless that is "".
func Measure(ctx context.Context, st *store.Store, hashes store.Area) (Usage, error) {
	objects, err := st.Hashes(store.Objects)
	if err != nil {
		return Usage{}, err
	}
	l, areas, err := newLedger(ctx, st, hashes, func(string) bool { return true })
	if err != nil {
		return Usage{}, err
	}
	fsFiles := areas[slices.Index(store.Areas(), store.FsFiles)]
	return Usage{len(objects), fsFiles.Files, l.Size, areas}, nil
}

// ledger is the space that a store takes, and would take after the removals that were
// planned so far. Its Bytes are those of content: objects, fs-files and command caches.
type ledger struct {
	ctx   context.Context
	store *store.Store

	mu sync.Mutex
	Size
	shared map[inode]linkCount // of the inodes that have several names
}

type inode struct{ dev, number uint64 }

// linkCount is how many names in the store an inode has, and how many of those are content.
type linkCount struct{ all, content int32 }

func isContent(path string) bool {
	area, _, _ := strings.Cut(path, "/")
	return slices.Contains([]store.Area{store.Objects, store.FsFiles, store.CommandCache}, store.Area(area))
}

// newLedger measures the eight areas, the other entries of the root that count, and hashes.
func newLedger(ctx context.Context, st *store.Store, hashes store.Area, counts func(name string) bool) (*ledger, []AreaUsage, error) {
	others, err := st.AllNames(".")
	if err != nil {
		return nil, nil, err
	}
	areas := store.Areas() // content comes first, so that a shared inode counts there
	for _, name := range others {
		if !slices.Contains(store.Areas(), store.Area(name)) && counts(name) {
			areas = append(areas, store.Area(name))
		}
	}
	if hashes != "" && !slices.Contains(areas, hashes) {
		areas = append(areas, hashes)
	}
	l := &ledger{ctx: ctx, store: st, shared: map[inode]linkCount{}}
	usages := make([]AreaUsage, len(areas))
	for i, area := range areas {
		usages[i], err = l.count(string(area), +1)
		// A running build's scratch, or another user's directory, may be closed to us.
		if errors.Is(err, fs.ErrPermission) {
			observe.Warnf(ctx, "not all of %s is counted: %v", area, err)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return l, usages, nil
}

// release takes a path out of the ledger.
func (l *ledger) release(path string) error {
	if _, err := l.count(path, -1); !errors.Is(err, fs.ErrPermission) { // what is closed to us was not counted
		return err
	}
	return nil
}

// count adds (+1) or removes (-1) the names at and below path. It returns the
// space of the inodes whose first name it added, or whose last it removed.
func (l *ledger) count(path string, change int32) (AreaUsage, error) {
	usage, content := AreaUsage{Area: path}, isContent(path)
	err := statAll(l.ctx, l.store.Dir()+"/"+path, func(stat disk.Stat) {
		l.mu.Lock()
		defer l.mu.Unlock()
		onlyName, onlyContent := l.changeLinks(stat, content, change)
		if onlyContent && stat.Kind == object.File {
			l.Bytes += int64(change) * stat.Size
		}
		if !onlyName {
			return
		}
		l.DiskBytes += int64(change) * stat.Allocated
		usage.DiskBytes += stat.Allocated
		if stat.Kind == object.File {
			usage.Files++
			usage.Bytes += stat.Size
		}
	})
	return usage, err
}

// changeLinks reports whether the name that comes or goes is the inode's only one in the store, and among content.
func (l *ledger) changeLinks(stat disk.Stat, content bool, change int32) (onlyName, onlyContent bool) {
	if stat.Links == 1 || stat.Kind == object.Dir {
		return true, content
	}
	key := inode{stat.Dev, stat.Ino}
	before := l.shared[key]
	after := before
	after.all += change
	if content {
		after.content += change
	}
	l.shared[key] = after
	return min(before.all, after.all) == 0, content && min(before.content, after.content) == 0
}

func statAll(ctx context.Context, path string, visit func(disk.Stat)) error {
	root, err := disk.Walk(ctx, disk.At(path))
	if err != nil {
		return disk.IgnoreAbsent(err)
	}
	return root.StatAll(visit)
}
