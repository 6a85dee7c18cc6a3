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

	"bobr/lib/builds/disk"
	"bobr/lib/builds/object"
	"bobr/lib/builds/object/ondisk"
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
	opts := ondisk.Options{Follow: true}
	info, err := os.Stat(path)
	if c == nil || err != nil || !info.IsDir() && info.Size() < smallFile {
		summary, err := ondisk.HashPath(ctx, path, opts)
		return summary.Hash, err
	}
	t, err := c.tableOf(path)
	if err != nil {
		return object.Hash{}, err
	}
	opts.Cache, opts.Task = t, observe.Start(ctx, "hashing "+path, 0, 0)
	defer opts.Task.Done()
	summary, err := ondisk.HashPath(ctx, path, opts)
	if err != nil {
		return object.Hash{}, err
	}
	observe.Count(ctx, "remembered_files", t.hits.Load())
	observe.Count(ctx, "hashed_files", summary.Files-t.hits.Load())
	c.keep(ctx, path, t)
	return summary.Hash, nil
}

// HashLinks is Hash for a directory of symlinks. A link cannot change unless its
// directory does, so an unchanged directory costs one stat, however many it holds.
func (c *Cache) HashLinks(ctx context.Context, dir string) (object.Hash, error) {
	stat, err := disk.At(dir).Stat()
	if c == nil || err != nil || stat.Kind != object.Dir {
		return c.Hash(ctx, dir)
	}
	t, err := c.tableOf(dir)
	if err != nil {
		return object.Hash{}, err
	}
	if digest, known := t.Lookup(stat); known {
		return object.Hash(digest), nil
	}
	summary, err := ondisk.HashPath(ctx, dir, ondisk.Options{})
	if err == nil {
		t.Remember(stat, object.Digest(summary.Hash))
		c.keep(ctx, dir, t)
	}
	return summary.Hash, err
}

func (c *Cache) tableOf(path string) (*table, error) {
	file, err := c.fileOf(path)
	t := &table{file: file, settled: c.now().Add(-settleTime).UnixNano()}
	if err == nil && !c.rehash {
		t.load()
	}
	return t, err
}

func (c *Cache) keep(ctx context.Context, path string, t *table) {
	if err := c.save(t); err != nil {
		observe.Tracef(ctx, "the hashes of %s are not remembered: %v", path, err)
	}
}

func (c *Cache) fileOf(path string) (string, error) {
	path, err := filepath.Abs(path)
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(c.dir, hex.EncodeToString(sum[:16])), err
}

func (c *Cache) save(t *table) error {
	if len(t.learned) == 0 && !c.rehash {
		return nil
	}
	untrusted, err := untrustedDevices()
	if err != nil {
		return err
	}
	// One new table in sixteen pays for a sweep.
	if len(t.rows) == 0 && t.file[len(t.file)-1] == '0' {
		c.sweep()
	}
	return t.save(untrusted)
}

func (c *Cache) sweep() {
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && c.now().Sub(info.ModTime()) > keepFor {
			_ = os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}
