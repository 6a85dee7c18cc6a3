package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/cases/run/profile"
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

// chunksWithResults joins each chunk to its receipt s and its draft d, of which the receipt counts.
// A chunk that was settled as failed has no results, whatever it had before.
const chunksWithResults = `run_chunks c
	LEFT JOIN run_chunk_settlements s ON s.run_id = c.run_id AND s.chunk_index = c.chunk_index
	LEFT JOIN run_chunk_drafts d ON d.run_id = c.run_id AND d.chunk_index = c.chunk_index
	WHERE c.run_id = $1 AND (c.status = 'completed' OR c.drafted AND c.status <> 'failed')`

// Records calls visit with the results of each chunk that has any, in order: settled, unfinished or cancelled.
func (c *Catalog) Records(ctx context.Context, run uuid.UUID, visit func(Recorded) error) error {
	return paged(ctx, c, "read results", visit, func(tx *tx, last *Recorded) ([]Recorded, error) {
		after := -1
		if last != nil {
			after = last.Index
		}
		page, err := collect(tx, (*Recorded).columns, `SELECT c.chunk_index, COALESCE(s.summary, d.summary),
			COALESCE(s.results_digest, d.results_digest), COALESCE(s.outputs, d.outputs), COALESCE(s.results, d.results)
			FROM `+chunksWithResults+` AND c.chunk_index > $2 ORDER BY c.chunk_index LIMIT 32`, run, after)
		return pageOfRun(tx, run, page, err)
	})
}

// Tallies calls visit with the counters of each chunk that has results. Visit must not use the catalog.
func (c *Catalog) Tallies(ctx context.Context, run uuid.UUID, visit func(chunk int, tally *profile.Tally)) error {
	return c.read(ctx, "read tallies", func(tx *tx) error {
		return tx.each(`SELECT c.chunk_index, COALESCE(s.summary, d.summary) FROM `+chunksWithResults, []any{run}, func(scan scanner) error {
			var chunk int
			var tally profile.Tally
			err := scan(&chunk, asJSON(&tally))
			if err == nil {
				visit(chunk, &tally)
			}
			return err
		})
	})
}

// HasOutputs reports whether any result of a run has an output.
func (c *Catalog) HasOutputs(ctx context.Context, run uuid.UUID) (found bool, err error) {
	err = c.read(ctx, "find outputs", func(tx *tx) error {
		found, err = tx.one(`SELECT 1 FROM `+chunksWithResults+` AND COALESCE(s.outputs, d.outputs) <> 'null' LIMIT 1`, run).scan(new(int))
		return err
	})
	return found, err
}
