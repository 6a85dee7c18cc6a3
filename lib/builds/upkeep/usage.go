// Package upkeep looks after a store as a whole: it measures, verifies, repairs and collects.
package upkeep

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/store"
	"bobr/lib/observe"
)

// AreaUsage is the space that one entry of the store's root takes.
type AreaUsage struct {
	Area      string `json:"area"`
	Files     int64  `json:"files"`
	Bytes     int64  `json:"bytes"`      // the sizes of regular files
	DiskBytes int64  `json:"disk_bytes"` // the blocks of everything, directories and links too
}

// Usage is the space that a store takes. An inode with several names counts once.
type Usage struct {
	Objects   int   `json:"objects"`
	FsFiles   int64 `json:"fs_files"`
	Bytes     int64 `json:"bytes"` // of objects, fs-files and command caches: what a size limit bounds
	DiskBytes int64 `json:"disk_bytes"`

	Areas []AreaUsage `json:"-"`
}

type inode struct{ dev, number uint64 }

// Measure adds up everything in the store's root.
func Measure(ctx context.Context, st *store.Store) (Usage, error) {
	others, err := st.AllNames(".")
	if err != nil {
		return Usage{}, err
	}
	areas := store.Areas() // content comes first, so that a shared inode counts there
	for _, name := range others {
		if !slices.Contains(store.Areas(), store.Area(name)) {
			areas = append(areas, store.Area(name))
		}
	}
	objects, err := st.Hashes(store.Objects)
	usage, seen := Usage{Objects: len(objects)}, map[inode]struct{}{}
	for i := 0; err == nil && i < len(areas); i++ {
		var area AreaUsage
		area, err = measureArea(ctx, st, areas[i], seen)
		usage.add(area)
	}
	return usage, err
}

func (u *Usage) add(area AreaUsage) {
	u.Areas = append(u.Areas, area)
	u.DiskBytes += area.DiskBytes
	if area.Area == string(store.FsFiles) {
		u.FsFiles = area.Files
	}
	if slices.Contains([]store.Area{store.Objects, store.FsFiles, store.CommandCache}, store.Area(area.Area)) {
		u.Bytes += area.Bytes
	}
}

func measureArea(ctx context.Context, st *store.Store, area store.Area, seen map[inode]struct{}) (AreaUsage, error) {
	usage := AreaUsage{Area: string(area)}
	var mu sync.Mutex
	err := statAll(ctx, st.AreaDir(area), func(stat disk.Stat) {
		mu.Lock()
		defer mu.Unlock()
		if stat.Links > 1 && stat.Kind != disk.Dir {
			if _, counted := seen[inode{stat.Dev, stat.Ino}]; counted {
				return
			}
			seen[inode{stat.Dev, stat.Ino}] = struct{}{}
		}
		usage.DiskBytes += stat.Allocated
		if stat.Kind == disk.File {
			usage.Files++
			usage.Bytes += stat.Size
		}
	})
	// A running build's scratch, or somebody's own directory, may be closed to us.
	if errors.Is(err, fs.ErrPermission) && !slices.Contains(store.Areas(), area) {
		observe.Warnf(ctx, "not all of %s is counted: %v", area, err)
		return usage, nil
	}
	return usage, err
}

func statAll(ctx context.Context, path string, visit func(disk.Stat)) error {
	root, err := disk.Walk(ctx, disk.At(path))
	if err != nil {
		return disk.IgnoreAbsent(err)
	}
	return root.StatAll(visit)
}
