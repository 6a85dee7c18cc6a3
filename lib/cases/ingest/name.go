package ingest

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/cases/catalog"
	"bobr/lib/observe"
)

// Name points a name at the published dataset that operand means.
func Name(ctx context.Context, c *catalog.Catalog, operand string, naming catalog.Naming) (catalog.Upload, error) {
	upload, err := c.Find(ctx, operand)
	if err != nil {
		return upload, err
	}
	entry, err := upload.Published()
	if err != nil {
		return upload, err
	}
	upload.Name = &naming.Name
	return upload, giveName(ctx, c, entry, naming)
}

func giveName(ctx context.Context, c *catalog.Catalog, entry catalog.Entry, naming catalog.Naming) error {
	previous, err := c.Name(ctx, entry, naming)
	if err == nil {
		announceMove(ctx, naming.Name, previous, entry.ID)
	}
	return err
}

func announceMove(ctx context.Context, name string, from, to uuid.UUID) {
	if from != uuid.Nil && from != to {
		observe.Infof(ctx, "the name %q moved from %s to %s", name, from, to)
	}
}
