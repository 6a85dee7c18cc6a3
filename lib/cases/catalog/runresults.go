package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/cases/run/result"
)

// Recorded is the results that the catalog has of one chunk.
type Recorded struct {
	Index int
	result.Record
}

func (r *Recorded) columns() []any {
	return []any{&r.Index, asJSON(&r.Tally), &r.Digest, asJSON(&r.Outputs), &r.Cases}
}

// Draft returns the results that a drafted chunk had before its claim.
func (c *Catalog) Draft(ctx context.Context, chunk Chunk) (*result.Record, error) {
	var draft Recorded
	return &draft.Record, c.read(ctx, "read draft", func(tx *tx) error {
		_, err := tx.one(`SELECT chunk_index, `+recordColumns+` FROM run_chunk_drafts WHERE run_id = $1 AND chunk_index = $2`,
			chunk.Run, chunk.Index).scan(draft.columns()...)
		return err
	})
}

// Receipts calls visit with the results of each completed chunk, in order.
func (c *Catalog) Receipts(ctx context.Context, run uuid.UUID, visit func(Recorded) error) error {
	return c.records(ctx, run, `run_chunk_settlements WHERE summary IS NOT NULL`, visit)
}

// Drafts calls visit with the results that were kept for chunks which have not completed, in order.
func (c *Catalog) Drafts(ctx context.Context, run uuid.UUID, visit func(Recorded) error) error {
	return c.records(ctx, run, `run_chunk_drafts d WHERE NOT EXISTS
		(SELECT 1 FROM run_chunks c WHERE c.run_id = d.run_id AND c.chunk_index = d.chunk_index AND c.status = 'completed')`, visit)
}

func (c *Catalog) records(ctx context.Context, run uuid.UUID, from string, visit func(Recorded) error) error {
	return paged(ctx, c, "read results", visit, func(tx *tx, last *Recorded) ([]Recorded, error) {
		after := -1
		if last != nil {
			after = last.Index
		}
		return collect(tx, (*Recorded).columns, `SELECT chunk_index, `+recordColumns+` FROM `+from+`
			AND run_id = $1 AND chunk_index > $2 ORDER BY chunk_index LIMIT 32`, run, after)
	})
}
