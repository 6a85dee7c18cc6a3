package ingest

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Verdict is the result of reading a whole dataset back.
type Verdict struct {
	Verified bool `json:"verified"`
	catalog.Entry
	Error string `json:"error,omitempty"`

	Damage error `json:"-"` // names the first object that is lost or wrong
}

// Verify reads every object of a published upload, validates every case and
// recomputes its identities. Damage is a verdict, not an error. It is noted in
// the catalog, so that the next upload of that dataset makes a new copy.
func Verify(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, upload catalog.Upload) (Verdict, error) {
	entry, err := upload.Published()
	if err != nil {
		return Verdict{}, err
	}
	if err = readAll(ctx, storage, entry); err != nil {
		err = unlessDeleted(ctx, c, entry.ID, fmt.Errorf("dataset %s: %w", entry.ID, err))
	}
	damaged := isDamage(err)
	if err != nil && !damaged {
		return Verdict{}, err
	}
	if damaged != upload.Damaged {
		markDamaged(ctx, c, entry.ID, damaged)
	}
	if damaged {
		damage := fault.KindOf(err).Errorf("%w", err).WithHint("restore that object from a backup, or upload the file again for a new copy")
		return Verdict{Entry: entry, Error: err.Error(), Damage: damage}, nil
	}
	return Verdict{Verified: true, Entry: entry}, nil
}

func readAll(ctx context.Context, storage *blob.Storage, entry catalog.Entry) error {
	d, err := stored.Open(ctx, storage, entry)
	if err != nil {
		return err
	}
	fields, err := d.Fields(ctx)
	if err != nil {
		return err
	}
	return d.ScanAll(ctx, "verify", fields, func(*datasetformat.Batch) error { return nil })
}

// isDamage tells an object that is lost or wrong from one that could not be reached.
func isDamage(err error) bool {
	return err != nil && !errors.Is(err, catalog.ErrDeleted) && (fault.KindOf(err) == fault.Corrupt || fault.KindOf(err) == fault.Missing)
}

// unlessDeleted returns the error of a read, unless an object is missing because its dataset has been deleted meanwhile.
func unlessDeleted(ctx context.Context, c *catalog.Catalog, id uuid.UUID, err error) error {
	if errors.Is(err, fault.Missing) {
		if _, lookup := c.Upload(ctx, id); errors.Is(lookup, fault.Missing) {
			return fault.Missing.Errorf("dataset %s: %w", id, catalog.ErrDeleted)
		}
	}
	return err
}

// markDamaged is advice for later uploads, so a catalog that refuses it stops nothing.
func markDamaged(ctx context.Context, c *catalog.Catalog, id uuid.UUID, damaged bool) {
	if err := c.MarkDamaged(ctx, id, damaged); err != nil && !errors.Is(err, fault.Cancelled) {
		observe.Warnf(ctx, "the state of upload %s was not noted: %v", id, err)
	}
}
