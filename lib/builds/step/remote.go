package step

import (
	"context"
	"errors"
	"slices"

	"bobr/lib/builds/cache"
	"bobr/lib/builds/limit"
	"bobr/lib/builds/object"
	"bobr/lib/builds/provider"
	"bobr/lib/builds/provider/secondary"
	"bobr/lib/builds/runlog"
	"bobr/lib/builds/store"
	"bobr/lib/observe"
	"bobr/lib/parallel"
)

// remote is the step's providers as a cache.Remote. It opens them at the first question, which a local hit never asks.
type remote struct {
	storeDir string
	config   secondary.Config

	store     *store.Store
	providers *provider.Set
	failed    bool
}

func (s *Step) newRemote() *remote { return &remote{storeDir: s.Cache.Store.Dir, config: s.Providers} }

// behind returns c with these providers.
func (r *remote) behind(c *cache.Cache) *cache.Cache {
	with := *c
	if len(r.config.Providers) > 0 {
		with.Remote = r
	}
	return &with
}

// Fetch gives up on the providers after one failure.
func (r *remote) Fetch(ctx context.Context, area store.Area, key [32]byte) []object.Hash {
	if r.failed {
		return nil
	}
	hashes, err := r.fetch(ctx, area, key)
	r.failed = err != nil
	if err != nil && ctx.Err() == nil {
		observe.Warnf(ctx, "going on without providers: %v", err)
	}
	return hashes
}

func (r *remote) fetch(ctx context.Context, area store.Area, key [32]byte) (hashes []object.Hash, err error) {
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	if area == store.Builds {
		hashes, err = r.providers.BuildAnswers(ctx, key)
	} else {
		hashes, err = r.providers.ReuseAnswers(ctx, key)
	}
	hashes = slices.DeleteFunc(hashes, func(hash object.Hash) bool {
		present, presentErr := r.store.Usable(ctx, hash)
		if !present && presentErr == nil {
			present, presentErr = r.providers.Obtain(ctx, hash)
		}
		err = errors.Join(err, presentErr)
		return !present
	})
	return hashes, errors.Join(err, r.store.Sync())
}

func (r *remote) open(ctx context.Context) (err error) {
	if r.store != nil {
		return nil
	}
	if r.store, err = store.Open(ctx, r.storeDir, store.Create); err != nil {
		return err
	}
	r.providers, err = provider.Open(ctx, r.store, r.config, limit.New(parallel.Limits{}), new(runlog.Run))
	return err
}

func (r *remote) close() {
	if r.store != nil {
		r.providers.Close()
		_ = r.store.Close() // all was synced
		r.store = nil
	}
}
