package provider

import (
	"context"
	"io"
	"sync"
	"time"

	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/parallel"
)

// A command that misses the cache just runs, so its providers get less time than those of a recipe.
const (
	cacheMasterWait = 5 * time.Second
	cacheFirstPause = 50 * time.Millisecond
	cacheRequests   = 16 // at once, to one host
)

// OpenForCache opens providers for Candidates and ReadFile, and reads their indexes. The working
// store may be closed afterwards. A provider whose metadata is invalid counts as one that is down.
func OpenForCache(ctx context.Context, working *store.Store, config secondary.Config) (*Set, error) {
	s := &Set{working: working, pools: limit.New(parallel.Limits{PerHostDefault: cacheRequests}), run: new(runlog.Run), forCache: true}
	s.pools.Network.FirstPause = cacheFirstPause
	if _, err := open(ctx, s, config); err != nil {
		return nil, err
	}
	s.readMetadata(ctx)
	return s, nil
}

// readMetadata asks about the zero hash, which nobody has, so that all indexes and lists arrive in one round trip.
func (s *Set) readMetadata(ctx context.Context) {
	var group sync.WaitGroup
	for _, p := range s.mappings {
		for _, in := range []mappingKind{buildKeys, reuseKeys} {
			group.Go(func() { _, _ = s.answersOf(ctx, p, in, [32]byte{}) })
		}
	}
	group.Go(func() { _, _ = s.ReadFile(ctx, object.Hash{}, func(io.Reader, int64) error { return nil }) })
	group.Wait()
}

// Candidates returns the answers for a key of store.Builds or store.Reuses, in order and without repeats.
// Several are no cause for a warning: each push has its own path sets for a command.
func (s *Set) Candidates(ctx context.Context, area store.Area, key [32]byte) (hashes []object.Hash, _ error) {
	in := reuseKeys
	if area == store.Builds {
		in = buildKeys
	}
	for _, p := range s.mappings {
		found, err := s.answersOf(ctx, p, in, key)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, found...)
	}
	return repoformat.Unique(hashes), nil
}

// ReadFile hands a file object to consume, from one provider after another until consume succeeds, and
// reports whether it did. The content is not verified: consume must fail with fault.Corrupt if it is wrong.
func (s *Set) ReadFile(ctx context.Context, hash object.Hash, consume func(content io.Reader, size int64) error) (done bool, err error) {
	for i := 0; i < len(s.content) && !done && err == nil; i++ {
		p := s.content[i]
		err = s.ask(ctx, p, func() error {
			found, err := p.readFile(ctx, hash, consume)
			done = found && err == nil
			return err
		})
	}
	return done, err
}
