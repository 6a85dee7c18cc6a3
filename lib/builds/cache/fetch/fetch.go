// Package fetch brings the command cache's entries from providers into the local store. It
// answers a miss from their indexes, and takes hits from bundles once a build needs several.
package fetch

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"bobr/lib/builds/cache/bundle"
	"bobr/lib/builds/cache/storage"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/store"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

const (
	// singleDownloads is how many objects are fetched alone before bundles are: those of one command.
	singleDownloads = 2
	// olderAtOnce is how many of a key's older candidates are fetched together. Their bundles would be mostly out of date.
	olderAtOnce = 32
)

// Fetcher is a cache.Remote. It touches nothing until the first question, and is safe for concurrent use.
type Fetcher struct {
	store  storage.Store
	config secondary.Config

	opening   sync.Once
	opened    atomic.Bool
	providers *provider.Set
	failed    atomic.Bool

	downloads atomic.Int64
	bundles   sync.Map // by hash, the one call that takes it
	fetched   sync.Map // the hashes of the objects that it has put in the store
}

// New returns a Fetcher into a store.
func New(into storage.Store, config secondary.Config) *Fetcher {
	return &Fetcher{store: into, config: config}
}

// Close releases the providers.
func (f *Fetcher) Close() { f.providers.Close() }

// Fetch implements cache.Remote.
func (f *Fetcher) Fetch(ctx context.Context, area store.Area, key [32]byte, from int) (hashes []object.Hash, next int) {
	if !f.open(ctx) {
		return nil, 0
	}
	candidates := f.lookup(ctx, area, key)
	if from < 0 || from >= len(candidates) {
		return nil, 0
	}
	next = 1
	if from > 0 {
		next = min(from+olderAtOnce, len(candidates))
	}
	hashes = candidates[from:next]
	var group sync.WaitGroup
	for i, hash := range hashes {
		group.Go(func() {
			if !f.obtain(ctx, hash, from == 0) {
				hashes[i] = object.Hash{}
			}
		})
	}
	group.Wait()
	return slices.DeleteFunc(hashes, object.Hash.IsZero), next % len(candidates)
}

// open reports whether the providers can be asked. While maintenance holds the store, it is left to a later question.
func (f *Fetcher) open(ctx context.Context) bool {
	if f.opened.Load() || len(f.config.Providers) == 0 {
		return f.providers != nil
	}
	working, err := f.store.Lock(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	if err == nil {
		defer working.Close()
		err = f.store.CheckWritable()
	}
	f.opening.Do(func() {
		if err == nil {
			f.providers, err = provider.OpenForCache(ctx, working, f.config)
		}
		f.check(ctx, err)
		f.opened.Store(true)
	})
	return f.providers != nil
}

// check gives up on all providers after a failure of this machine's, such as a full disk.
func (f *Fetcher) check(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !f.failed.Swap(true) {
		observe.Warnf(ctx, "going on without providers: %v", err)
	}
}

func (f *Fetcher) lookup(ctx context.Context, area store.Area, key [32]byte) []object.Hash {
	if f.failed.Load() {
		return nil
	}
	hashes, err := f.providers.Candidates(ctx, area, key)
	f.check(ctx, err)
	return hashes
}

// obtain reports whether a sound copy of an object is in the store now.
func (f *Fetcher) obtain(ctx context.Context, hash object.Hash, mayUseBundle bool) bool {
	if f.isSound(ctx, hash) {
		return true
	}
	if mayUseBundle && f.downloads.Add(1) > singleDownloads {
		if bundles := f.lookup(ctx, store.Reuses, bundle.Key(hash)); len(bundles) > 0 {
			take, _ := f.bundles.LoadOrStore(bundles[0], sync.OnceFunc(func() { f.takeBundle(ctx, bundles[0]) }))
			take.(func())()
		}
		if f.isSound(ctx, hash) {
			return true
		}
	}
	return f.download(ctx, hash, func(w *storage.Writer, content io.Reader, _ int64) error { return f.keep(ctx, w, hash, content) })
}

// isSound reads an object that was there before, since a damaged one has to be fetched again.
func (f *Fetcher) isSound(ctx context.Context, hash object.Hash) bool {
	o, err := f.store.Open(hash)
	if err != nil {
		return false
	}
	defer o.Close()
	_, fetched := f.fetched.Load(hash)
	return fetched || o.CopyTo(ctx, nil) == nil
}

// takeBundle keeps the members as they arrive, before the bundle's own hash can be known.
// That needs no check: the signed index vouches for each member, and each is verified by itself.
func (f *Fetcher) takeBundle(ctx context.Context, hash object.Hash) {
	f.download(ctx, hash, func(w *storage.Writer, content io.Reader, size int64) error {
		return bundle.Read(content, size, func(m bundle.Member, content io.Reader) error {
			if !slices.Contains(f.lookup(ctx, store.Reuses, bundle.Key(m.Hash)), hash) {
				return fault.Corrupt.Errorf("the bundle holds %s, which the index does not place there", m.Hash)
			}
			if f.store.Has(m.Hash) {
				return nil
			}
			return f.keep(ctx, w, m.Hash, content)
		})
	})
}

// download holds the store's lock only while it runs, so that a long build does not keep the cache from being trimmed.
func (f *Fetcher) download(ctx context.Context, hash object.Hash, consume func(*storage.Writer, io.Reader, int64) error) bool {
	if f.failed.Load() {
		return false
	}
	w, err := f.store.Begin(ctx)
	if err != nil {
		return false // maintenance holds the store, for now
	}
	done, err := f.providers.ReadFile(ctx, hash, func(content io.Reader, size int64) error { return consume(w, content, size) })
	w.Close()
	f.store.Count(storage.Counters{storage.Bytes: w.Added})
	f.check(ctx, err)
	return done
}

func (f *Fetcher) keep(ctx context.Context, w *storage.Writer, hash object.Hash, content io.Reader) error {
	err := w.AddFetched(ctx, content, hash)
	if err == nil {
		f.fetched.Store(hash, true)
	}
	return err
}
