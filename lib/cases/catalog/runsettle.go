package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/result"
)

// Ending is how a worker's work on a chunk ends, or stands for now.
type Ending struct {
	Token Token
	// Status is ChunkCompleted with a Record, ChunkFailed without, or ChunkPending
	// to release it, with a Record if there are results to keep for the next worker.
	// ChunkLeased stores a Record and keeps the lease.
	Status     ChunkStatus
	Record     *result.Record
	Recoveries int // what a release costs the chunk
}

const recordColumns = `summary, results_digest, outputs, results`

func recordValues(r *result.Record) []any {
	if r == nil {
		return make([]any, 4)
	}
	return []any{asJSON(r.Tally), r.Digest, asJSON(r.Outputs), string(r.Cases)}
}

// Settle commits endings together. A settlement that repeats its chunk's receipt succeeds, and changes nothing.
func (w *Worker) Settle(ctx context.Context, endings []Ending) ([]Answer, error) {
	tokens := make([]Token, len(endings))
	for i, e := range endings {
		tokens[i] = e.Token
	}
	return w.withLeases(ctx, "settle chunks", tokens, func(tx *tx, answers []Answer, _ Time) (err error) {
		var receipts []receipt
		var superseded []int // the chunks whose drafts nothing will read again
		for i, e := range endings {
			switch a := &answers[i]; {
			case a.Refusal != nil:
				err = tx.excuseRepeat(e, a)
			case e.Status == ChunkLeased:
				err = tx.draft(w.run.ID, a.Index, e.Record)
			case e.Status == ChunkPending:
				err = w.release(tx, &a.Chunk, e)
			default:
				a.Status, a.LeasedUntil = e.Status, 0
				receipts = append(receipts, receipt{a.Place, e.Status, uuid.NullUUID{UUID: e.Token.secret, Valid: true}, e.Record})
				// A single step may be repeated, and then starts from the draft again.
				if a.Drafted && w.holder.Valid {
					superseded = append(superseded, a.Index)
				}
			}
			if err != nil {
				return err
			}
		}
		if err := tx.settle(&w.run, receipts); err != nil || superseded == nil {
			return err
		}
		which, args := among(w.run.ID, superseded, func(index int) int { return index })
		_, err = tx.exec(`DELETE FROM run_chunk_drafts WHERE `+which, args...)
		return err
	})
}

func (w *Worker) release(tx *tx, chunk *Chunk, e Ending) error {
	if e.Record != nil {
		if err := tx.draft(w.run.ID, chunk.Index, e.Record); err != nil {
			return err
		}
		chunk.Drafted = true
	}
	return w.giveBack(tx, chunk, e.Recoveries)
}

// settledBy returns the digest of the results with which token settled its chunk, if it did.
func (t *tx) settledBy(token Token) (digest string, found bool, err error) {
	found, err = t.one(`SELECT COALESCE(results_digest, '') FROM run_chunk_settlements WHERE run_id = $1 AND chunk_index = $2 AND lease_token = $3`,
		token.Run, token.Index, token.secret).scan(&digest)
	return digest, found, err
}

func (t *tx) excuseRepeat(e Ending, a *Answer) error {
	digest, found, err := t.settledBy(e.Token)
	switch {
	case !found:
	case e.Status == a.Status && (e.Record == nil || e.Record.Digest == digest):
		a.Refusal = nil
	default:
		a.Refusal = e.Token.refusal("it has settled the chunk already, and differently")
	}
	return err
}

type receipt struct {
	planformat.Place
	disposition ChunkStatus
	secret      uuid.NullUUID
	record      *result.Record
}

// settle gives locked, open chunks their receipts and final status.
func (t *tx) settle(run *Run, receipts []receipt) error {
	var rows [][]any
	var named []string
	byStatus := map[ChunkStatus][]receipt{}
	for _, r := range receipts {
		rows = append(rows, append([]any{run.ID, r.Index, r.ID, r.Shard, r.Start, r.End, run.Policy, r.disposition, r.secret}, recordValues(r.record)...))
		byStatus[r.disposition] = append(byStatus[r.disposition], r)
		if r.record != nil {
			named = append(named, r.record.Outputs.Keys()...)
		}
	}
	for status, some := range byStatus {
		which, args := among(run.ID, some, func(r receipt) int { return r.Index })
		if _, err := t.exec(`UPDATE run_chunks SET status = '`+string(status)+`', `+unleased+` WHERE `+which, args...); err != nil {
			return err
		}
	}
	_, err := t.insert(`INSERT INTO run_chunk_settlements (run_id, `+placeColumns+`, aggregation_policy_hash, disposition, lease_token, `+recordColumns+`)`, rows, ``)
	if err != nil {
		return err
	}
	return t.spareOutputs(run.ID, named)
}

func (t *tx) draft(run uuid.UUID, index int, record *result.Record) error {
	_, err := t.insert(`INSERT INTO run_chunk_drafts (run_id, chunk_index, `+recordColumns+`)`,
		[][]any{append([]any{run, index}, recordValues(record)...)}, `ON CONFLICT (run_id, chunk_index) DO UPDATE SET
		summary = excluded.summary, results_digest = excluded.results_digest, outputs = excluded.outputs, results = excluded.results`)
	if err != nil {
		return err
	}
	if _, err := t.exec(`UPDATE run_chunks SET drafted = TRUE WHERE run_id = $1 AND chunk_index = $2`, run, index); err != nil {
		return err
	}
	return t.spareOutputs(run, record.Outputs.Keys())
}
