package objstore

import (
	"context"
	"errors"
	"strings"
	"time"

	"bobr/lib/fault"
)

const probeCleanupTime = 30 * time.Second

// ProbeSwap checks on an unused scratch key that store honours both conditions
// of Put, and deletes the key. It returns the store to swap with from then on,
// since some servers accept an ETag only without its quotes. A server that
// fails is fault.Unsupported.
func ProbeSwap(ctx context.Context, store Store, key string) (_ Store, err error) {
	etag, err := store.Put(ctx, key, Bytes("probe-a"), PutOptions{IfAbsent: true})
	if err != nil && !MayHaveApplied(err) {
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeCleanupTime)
		defer cancel()
		if deleteErr := store.Delete(ctx, key); err == nil {
			err = deleteErr
		}
	}()
	if err != nil {
		return nil, err
	}
	if err := mustConflict(ctx, store, key, "If-None-Match", PutOptions{IfAbsent: true}); err != nil {
		return nil, err
	}
	for _, candidate := range []Store{store, bareETags{store}} {
		if err := mustConflict(ctx, candidate, key, "If-Match", PutOptions{IfMatch: `"` + strings.Repeat("0", 32) + `"`}); err != nil {
			return nil, err
		}
		if _, err := candidate.Put(ctx, key, Bytes("probe-c"), PutOptions{IfMatch: etag}); !errors.Is(err, fault.Conflict) {
			return candidate, err
		}
	}
	return nil, fault.Unsupported.Errorf("the server refuses If-Match even with the right ETag")
}

func mustConflict(ctx context.Context, store Store, key, header string, opts PutOptions) error {
	_, err := store.Put(ctx, key, Bytes("probe-b"), opts)
	switch {
	case err == nil:
		return fault.Unsupported.Errorf("the server ignores %s and overwrites objects", header)
	case errors.Is(err, fault.Conflict):
		return nil
	}
	return err
}

type bareETags struct{ Store }

func (b bareETags) Put(ctx context.Context, key string, body Body, opts PutOptions) (string, error) {
	opts.IfMatch = strings.Trim(opts.IfMatch, `"`)
	return b.Store.Put(ctx, key, body, opts)
}
