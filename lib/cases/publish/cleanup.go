package publish

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/observe"
)

// MaxCleanupLimit is the most keys that a cleanup deletes after one check of its lease.
const MaxCleanupLimit = 256

// Cleaned is what one cleanup did.
type Cleaned struct {
	Removed  int  `json:"removed"`
	Complete bool `json:"complete"` // no recorded key is left
}

// Cleanup deletes the keys recorded under a cleanup lease, and nothing else:
// up to limit of them, or with limit 0 all. It gives the lease up.
func Cleanup(ctx context.Context, lease *catalog.Lease, storage *blob.Storage, limit int) (done Cleaned, err error) {
	defer lease.Release(ctx)
	owner, err := storage.Owner(lease.Alias)
	if err != nil {
		return done, err
	}
	if err := checkAndProbe(ctx, lease, owner); err != nil {
		return done, err
	}
	task := observe.Start(ctx, "cleaning", 0, 0)
	defer task.Done()
	page := limit
	if limit == 0 {
		page = MaxCleanupLimit
	}
	for after := ""; ; {
		removed, err := removePage(ctx, lease, owner, after, page)
		done.Removed += len(removed)
		if err != nil {
			return done, err
		}
		task.Add(int64(len(removed)), 0)
		if limit > 0 || len(removed) < page {
			break
		}
		after = removed[page-1].Key
	}
	done.Complete, err = lease.FinishCleanup(ctx)
	return done, err
}

// removePage deletes up to limit keys that follow after. One that cannot be deleted keeps its row for next time.
func removePage(ctx context.Context, lease *catalog.Lease, owner *blob.Owner, after string, limit int) ([]ref.Ref, error) {
	bounded, cancel := context.WithTimeout(ctx, endWithin)
	defer cancel()
	refs, err := lease.Uncleaned(ctx, after, limit)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(owner.Concurrency())
	removed := make([]ref.Ref, len(refs))
	for i, reference := range refs {
		group.Go(func() error {
			err := owner.Remove(bounded, reference)
			if err == nil {
				removed[i] = reference
			}
			return err
		})
	}
	failure := group.Wait()
	removed = slices.DeleteFunc(removed, func(reference ref.Ref) bool { return reference.Key == "" })
	if err := lease.MarkCleaned(ctx, removed...); err != nil {
		return nil, err
	}
	return removed, failure
}
