package ingest

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
)

// Expire gives up every upload that is past its expiry, and reports each.
func Expire(ctx context.Context, c *catalog.Catalog, report func(catalog.Upload) error) error {
	for {
		expired, err := c.ExpireUploads(ctx)
		if err != nil {
			return err
		}
		for _, upload := range expired {
			if err := report(upload); err != nil {
				return err
			}
		}
		if len(expired) < catalog.ExpireLimit {
			return nil
		}
	}
}

// Cleaned is what one cleanup of an upload did.
type Cleaned struct {
	ID uuid.UUID `json:"id"`
	publish.Cleaned
}

// Cleanup deletes the objects of an aborted or expired upload: up to limit of them, or with limit 0 all.
func Cleanup(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, id uuid.UUID, limit int) (Cleaned, error) {
	lease, err := c.ClaimUploadCleanup(ctx, id)
	if errors.Is(err, catalog.ErrClean) {
		return Cleaned{id, publish.Cleaned{Complete: true}}, nil
	}
	if err != nil {
		return Cleaned{}, withUploadID(id, err)
	}
	done, err := publish.Cleanup(ctx, lease, storage, limit)
	return Cleaned{id, done}, withUploadID(id, err)
}
