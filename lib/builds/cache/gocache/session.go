package gocache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/statcache"
	"bobr/lib/builds/store"
	"bobr/lib/observe"
)

// maintenanceWait is long, since a go command without its cache compiles the standard library.
const maintenanceWait = time.Minute

// session is the cache as one go command has it open.
type session struct {
	*cache.Cache
	lock     *store.Store     // keeps every path that was handed out; nil if the store cannot be opened
	verified *statcache.Files // the objects whose content has been checked
	objects  string           // the directory of the paths that are handed out
	private  bool             // the umask hides new files from other users

	unstored sync.Map // by action, the responses for the puts that the store could not take
	leftover sync.Map // the names of their temporary files
	warning  sync.Once

	hits, remoteHits, misses, addedBytes atomic.Int64
}

func openSession(ctx context.Context, c *cache.Cache) *session {
	umask := syscall.Umask(0o077) // it can be read only by setting it
	syscall.Umask(umask)
	s := &session{Cache: c, private: umask&0o004 != 0}
	waiting, cancel := context.WithTimeout(ctx, maintenanceWait)
	defer cancel()
	var err error
	if s.lock, err = store.Open(waiting, c.Store.Dir, store.Create); err != nil {
		s.warnUnstored(ctx, err)
		return s
	}
	s.verified = c.Hashes().Files()
	s.objects = s.lock.AreaDir(store.Objects)
	s.objects = cmp.Or(linkInGoCache(s.objects), s.objects)
	return s
}

// linkInGoCache returns a name for dir below $GOCACHE, or "". To install a cached file, as
// for `go build -o lib.a`, the go command copies one that lies there, and moves any other.
func linkInGoCache(dir string) string {
	goCache := os.Getenv("GOCACHE") // the go command sets it for its children
	if !filepath.IsAbs(goCache) {
		return ""
	}
	link := fmt.Sprintf("%s/bobr-%.6x", goCache, sha256.Sum256([]byte(dir)))
	_ = os.Symlink(dir, link) // it is usually there
	if target, _ := os.Readlink(link); target != dir {
		return ""
	}
	return link
}

func (s *session) warnUnstored(ctx context.Context, err error) {
	s.warning.Do(func() { observe.Warnf(ctx, "what Go builds is not cached: %v", err) })
}

func (s *session) close() {
	for name := range s.leftover.Range {
		_ = os.Remove(name.(string))
	}
	if s.lock == nil {
		return
	}
	s.verified.Close()
	_ = s.lock.Close() // nothing was staged through it
	s.Store.Count(storage.Counters{
		cache.GoHits: s.hits.Load(), cache.GoRemoteHits: s.remoteHits.Load(), cache.GoMisses: s.misses.Load(), storage.Bytes: s.addedBytes.Load(),
	})
}
