// Package statcache hashes files and trees, remembering each file's digest by
// its device, inode, size, mode, mtime and ctime. An unchanged tree then costs
// one stat a file. The cache may be deleted at any time.
package statcache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"bobr/lib/build/object"
	"bobr/lib/observe"
)

const (
	// A file changed this shortly before it was read may change again within one
	// tick of its file system's clock, so it is not remembered.
	settleTime = 2 * time.Second
	// Reading a lone file below this size is cheaper than looking it up.
	smallFile = 32 << 10
	// The table of a path that has not changed for this long is dropped, at the price of one reading.
	keepFor = 90 * 24 * time.Hour
)

// Cache is a directory with one table for each path that was hashed. It is safe
// for concurrent use, also by several processes. A nil Cache remembers nothing.
type Cache struct {
	dir    string
	rehash bool
	now    func() time.Time
}

// Open returns the cache in dir, which is made when there is something to
// remember. With rehash, what is remembered is replaced instead of believed.
func Open(dir string, rehash bool) *Cache { return &Cache{dir, rehash, time.Now} }

// Hash returns the object hash of a file or directory, following a symlink at path itself.
func (c *Cache) Hash(ctx context.Context, path string) (object.Hash, error) {
	opts := object.Options{Follow: true}
	info, err := os.Stat(path)
	if c == nil || err != nil || !info.IsDir() && info.Size() < smallFile {
		summary, err := object.HashPath(ctx, path, opts)
		return summary.Hash, err
	}
	file, err := c.fileOf(path)
	if err != nil {
		return object.Hash{}, err
	}
	t := &table{settled: c.now().Add(-settleTime).UnixNano()}
	if !c.rehash {
		t.load(file)
	}
	opts.Cache, opts.Task = t, observe.Start(ctx, "hashing "+path, 0, 0)
	defer opts.Task.Done()
	summary, err := object.HashPath(ctx, path, opts)
	if err != nil {
		return object.Hash{}, err
	}
	observe.Count(ctx, "remembered_files", t.hits.Load())
	observe.Count(ctx, "hashed_files", summary.Files-t.hits.Load())
	if err := c.save(file, t); err != nil {
		observe.Tracef(ctx, "the hashes of %s are not remembered: %v", path, err)
	}
	return summary.Hash, nil
}

func (c *Cache) fileOf(path string) (string, error) {
	path, err := filepath.Abs(path)
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:16])), err
}

func (c *Cache) save(file string, t *table) error {
	if len(t.learned) == 0 && !c.rehash {
		return nil
	}
	untrusted, err := untrustedDevices()
	if err != nil {
		return err
	}
	// One new table in sixteen pays for a sweep.
	if len(t.rows) == 0 && file[len(file)-1] == '0' {
		c.sweep()
	}
	return t.save(file, untrusted)
}

func (c *Cache) sweep() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && c.now().Sub(info.ModTime()) > keepFor {
			_ = os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}
