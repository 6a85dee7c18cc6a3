// Package deletion deletes published datasets and runs: their rows in one transaction,
// then exactly the keys that those rows recorded, and this machine's journals.
package deletion

import (
	"cmp"
	"context"
	"errors"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/run/journal"
	"bobr/lib/fault"
)

// Deleter deletes from one catalog and its storage.
type Deleter struct {
	Catalog *catalog.Catalog
	Storage *blob.Storage
	Home    string // holds this machine's journals
	Wait    bool   // for a quarantine or another process's lease
}

// Delete unpublishes all that is selected or none of it, and then finishes each deletion and returns
// them. After any failure, the same selection or FinishDue continues the work.
func (d Deleter) Delete(ctx context.Context, s *Selection) ([]catalog.Deletion, error) {
	// Objects that could not be reached must not lose their rows.
	for _, one := range s.published {
		if _, err := d.Storage.Bound(ctx, one.Alias, one.Binding); err != nil {
			return nil, err
		}
	}
	if len(s.published) > 0 {
		if err := d.Catalog.Unpublish(ctx, s.published); err != nil {
			return nil, err
		}
	}
	all := s.All()
	emptied, err := d.removeAll(ctx, all, func(error) bool { return false })
	if err != nil {
		// None is finished, so that the same command finds all of its operands again. Their rows are erased all the same.
		emptied = nil
	}
	err = cmp.Or(err, d.Catalog.FinishDeletions(ctx, emptied))
	if err != nil {
		return nil, fault.KindOf(err).Errorf("unpublished, but not yet wholly deleted: %w", err).
			WithHint("%s; cleanup --all also finishes a deletion", cmp.Or(fault.HintOf(err), "run the same command again"))
	}
	return all, nil
}

// FinishDue finishes the deletions that other commands began, except those in quarantine or in another process's hands.
// It also removes this machine's journals of runs that were deleted from another.
func (d Deleter) FinishDue(ctx context.Context) (finished []catalog.Deletion, err error) {
	unfinished, err := d.Catalog.UnfinishedDeletions(ctx)
	if err != nil {
		return nil, err
	}
	emptied, failure := d.removeAll(ctx, unfinished, func(err error) bool {
		_, held := errors.AsType[*catalog.Held](err)
		return held
	})
	if len(emptied) > 0 {
		if err := d.Catalog.FinishDeletions(ctx, emptied); err != nil {
			return nil, err
		}
	}
	return emptied, cmp.Or(failure, d.removeStrayJournals(ctx))
}

// removeAll returns the deletions whose files are gone. It goes on past a failure, and returns the first that is not excused.
func (d Deleter) removeAll(ctx context.Context, all []catalog.Deletion, excused func(error) bool) (emptied []catalog.Deletion, failure error) {
	for _, one := range all {
		switch err := d.removeFiles(ctx, one); {
		case err == nil:
			emptied = append(emptied, one)
		case ctx.Err() != nil:
			return nil, err
		case !excused(err):
			failure = cmp.Or(failure, err)
		}
	}
	return emptied, failure
}

func (d Deleter) removeFiles(ctx context.Context, one catalog.Deletion) error {
	if one.Kind == catalog.OfRun {
		if err := journal.Remove(d.Home, one.ID); err != nil {
			return err
		}
	}
	return publish.Wait(ctx, d.Wait, func() error {
		lease, err := d.Catalog.ClaimDeletion(ctx, one.ID)
		if errors.Is(err, catalog.ErrClean) {
			return nil
		}
		if err != nil {
			return err
		}
		done, err := publish.Cleanup(ctx, lease, d.Storage, 0)
		if err == nil && !done.Complete {
			return fault.Busy.Errorf("%s has objects left", lease)
		}
		return err
	})
}

func (d Deleter) removeStrayJournals(ctx context.Context) error {
	runs, err := journal.Runs(d.Home)
	if err != nil {
		return err
	}
	for _, run := range runs {
		gone, err := d.Catalog.WasDeleted(ctx, run)
		if gone {
			err = journal.Remove(d.Home, run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
