package store

import (
	"context"
	"path/filepath"
	"time"

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/parallel"
)

const (
	// manyLinks is where flushing the whole file system once is cheaper than staging each link.
	manyLinks = 256
	// clockTick is more than the kernel's coarse clock lags behind the fine one.
	clockTick = 20 * time.Millisecond
)

// LinkFsFiles is LinkFsFile for a sorted list. It gives each outcome to done,
// concurrently, and stops when done returns an error.
//
// The content of a hard link is written already, so many need no staged name:
// all is flushed first, and then each file is verified through a descriptor and
// named through the same one. A file for which that fails is staged.
func (s *Store) LinkFsFiles(ctx context.Context, from *Store, hashes []object.FsFileHash, done func(object.FsFileHash, int64, error) error) error {
	staged := func(hash object.FsFileHash) error {
		size, err := s.LinkFsFile(ctx, from, hash)
		return done(hash, size, err)
	}
	allStaged := func() error { return parallel.Each(ctx, len(hashes), func(i int) error { return staged(hashes[i]) }) }
	if len(hashes) < manyLinks || s.RequireOwnFsFiles() != nil {
		return allStaged()
	}
	flushed := time.Now().Add(-clockTick).UnixNano()
	whole, err := s.flusher.FlushAll(len(hashes))
	if !whole {
		return allStaged()
	}
	if err != nil {
		return err
	}
	var shards [256][]object.FsFileHash
	for _, hash := range hashes {
		shards[hash[0]] = append(shards[hash[0]], hash)
	}
	return parallel.Each(ctx, len(shards), func(i int) error {
		if len(shards[i]) == 0 {
			return nil
		}
		source, target, finish := s.openShards(from, shards[i][0])
		defer finish()
		for _, hash := range shards[i] {
			var err error
			if size, linked := linkVerified(ctx, source, target, hash, flushed); linked {
				err = done(hash, size, nil)
			} else {
				err = staged(hash)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// openShards returns the two directories of an fs-file, or nil if either cannot be had.
func (s *Store) openShards(from *Store, of object.FsFileHash) (source, target *disk.Directory, finish func()) {
	source, err := disk.At(filepath.Dir(from.FsFilePath(of))).OpenDir()
	if err != nil {
		return nil, nil, func() {}
	}
	dir := filepath.Dir(s.FsFilePath(of))
	if err = makeDir(dir, 0o755); err == nil {
		target, err = disk.At(dir).OpenDir()
	}
	if err != nil {
		return nil, nil, source.Close
	}
	return source, target, func() {
		source.Close()
		target.Close()
		s.flushShardLater(dir)
	}
}

func linkVerified(ctx context.Context, source, target *disk.Directory, hash object.FsFileHash, flushed int64) (size int64, linked bool) {
	if source == nil {
		return 0, false
	}
	name := hash.String()
	file, err := source.At(name).Open()
	if err != nil {
		return 0, false
	}
	defer file.Close()
	attrs, err := AttrsOf(file.Stat)
	if err != nil || file.Stat.Ctime >= flushed {
		return 0, false
	}
	scan, err := object.Sum(ctx, nil, file)
	return scan.Size, err == nil && checkStored(hash, attrs, scan.Content, file.Stat) == nil && target.At(name).LinkOpen(file) == nil
}
