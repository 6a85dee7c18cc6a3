package plan

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/fault"
)

// Cleaned is what one cleanup of a run did.
type Cleaned struct {
	ID uuid.UUID `json:"run_id"`
	publish.Cleaned
}

// Cleanup deletes what an ended run wrote and never published: all of a plan that did not
// become ready, or else the outputs that no receipt names. It deletes up to limit keys, or with 0 all.
func Cleanup(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run, limit int) (Cleaned, error) {
	if !run.Status.Ended() {
		return Cleaned{}, fault.Conflict.Errorf("run %s is %s, so its objects stay", run.ID, run.Status).WithHint("cancel it first")
	}
	lease, err := c.ClaimRunCleanup(ctx, run)
	if errors.Is(err, catalog.ErrClean) {
		return Cleaned{run.ID, publish.Cleaned{Complete: true}}, nil
	}
	if err != nil {
		return Cleaned{}, err
	}
	done, err := publish.Cleanup(ctx, lease, storage, limit)
	return Cleaned{run.ID, done}, err
}
