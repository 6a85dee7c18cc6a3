package catalog

import (
	"context"

	"bobr/lib/cases/run/result"
)

// Carried is what an earlier run gives a chunk: results, or outputs to send with its cases.
type Carried struct {
	Index    int
	Record   *result.Record
	Complete bool // nothing is left for a worker
	Given    result.Parts
}

// Carry settles the admitted chunks that need no worker, and leaves the others a draft or
// their given outputs. It passes over those that an earlier holder of the lease settled.
func (l *Lease) Carry(ctx context.Context, run Run, carried []Carried) error {
	return l.fenced(ctx, "carry results over", func(tx *tx) error {
		if carried[0].Record != nil {
			_, err := tx.exec(`UPDATE runs SET evaluator = (SELECT earlier.evaluator FROM runs earlier WHERE earlier.id = $2) WHERE id = $1`, run.ID, run.Reuse)
			if err != nil {
				return err
			}
		}
		which, args := among(run.ID, carried, func(c Carried) int { return c.Index })
		chunks, err := tx.chunks(`WHERE `+which+` ORDER BY chunk_index`, args...)
		if err != nil {
			return err
		}
		var receipts []receipt
		for i, chunk := range chunks {
			switch c := carried[i]; {
			case chunk.Status != ChunkPending:
			case c.Complete:
				receipts = append(receipts, receipt{Place: chunk.Place, disposition: ChunkCompleted, record: c.Record})
			case c.Record != nil:
				err = tx.draft(run.ID, chunk.Index, c.Record)
			default:
				err = tx.give(&run, c)
			}
			if err != nil {
				return err
			}
		}
		return tx.settle(&run, receipts)
	})
}

func (t *tx) give(run *Run, c Carried) error {
	if _, err := t.exec(`UPDATE run_chunks SET given_outputs = $3 WHERE run_id = $1 AND chunk_index = $2`, run.ID, c.Index, asJSON(c.Given)); err != nil {
		return err
	}
	return t.spareOutputs(run.ID, c.Given.Keys())
}
