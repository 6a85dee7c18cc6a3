package catalog

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

// Terms are the rules by which a worker holds chunks.
type Terms struct {
	Lease         time.Duration
	MaxRecoveries int // a chunk that has had this many is given up instead of tried again
}

// DefaultTerms suit work that takes seconds to hours a chunk.
func DefaultTerms() Terms { return Terms{Lease: 120 * time.Second, MaxRecoveries: 3} }

// Worker claims and settles the chunks of one run. Claim is for one goroutine; the rest is for any.
type Worker struct {
	Terms
	// Ended, if set, recognises holders that have certainly ended where the catalog cannot.
	Ended func(holder uuid.UUID) bool

	c   *Catalog
	run Run

	holder   uuid.NullUUID
	doubtful uuid.UUID // the secret of a claim that may have committed without our hearing of it
}

// Worker returns a worker whose leases may outlive this process.
func (c *Catalog) Worker(run Run, terms Terms) *Worker { return &Worker{Terms: terms, c: c, run: run} }

// Stay ties the worker's leases to this process, until leave. The embedded
// catalog then sees at once if it dies. And as it is still at work, a lease of
// its that lapsed during an outage stays good until someone takes it over.
func (w *Worker) Stay() (holder uuid.UUID, leave func(), err error) {
	w.holder = uuid.NullUUID{UUID: w.c.dialect.newToken(), Valid: true}
	if err := w.c.hold(w.holder.UUID); err != nil {
		return holder, nil, fault.Local.Errorf("catalog %s: %w", w.c, err)
	}
	return w.holder.UUID, func() { w.c.drop(w.holder.UUID) }, nil
}

// gone reports whether the process that took a lease is known to have ended.
func (w *Worker) gone(holder uuid.NullUUID) bool {
	return holder.Valid && (w.c.gone(holder.UUID) || w.Ended != nil && w.Ended(holder.UUID))
}

// TakeOver says whose lapsed leases a claim may end.
type TakeOver int

// A worker that is still at work on chunks must not take them over from itself.
const (
	FromNobody TakeOver = iota
	FromOthers
	FromAnyone
)

// Claim leases up to count of the lowest chunks that are pending or may be taken
// over. It returns none if the run is not active.
func (w *Worker) Claim(ctx context.Context, count int, takeOver TakeOver) (claimed []Chunk, err error) {
	if w.doubtful != uuid.Nil {
		if err := w.c.write(ctx, "undo claim", w.undoClaim); err != nil {
			return nil, err
		}
	}
	w.doubtful = uuid.New()
	err = w.c.write(ctx, "claim chunks", func(tx *tx) error {
		active, err := w.start(tx)
		if err == nil && active && takeOver != FromNobody {
			err = w.recoverLapsed(tx, count, takeOver)
		}
		if err != nil || !active {
			return err
		}
		claimed, err = w.leasePending(tx, count)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.doubtful = uuid.Nil
	slices.SortFunc(claimed, func(a, b Chunk) int { return cmp.Compare(a.Index, b.Index) })
	return claimed, nil
}

// leasePending takes two statements, because PostgreSQL may plan a joined one as a scan of every chunk.
func (w *Worker) leasePending(tx *tx, count int) ([]Chunk, error) {
	chosen, err := collect(tx, self[any], `SELECT chunk_index FROM run_chunks WHERE run_id = $1 AND status = 'pending'
		ORDER BY ordinal_start LIMIT $2 {skip}`, w.run.ID, count)
	if err != nil || len(chosen) == 0 {
		return nil, err
	}
	return collect(tx, (*Chunk).columns, `UPDATE run_chunks
		SET status = 'leased', lease_token = $2, holder = $3, lease_term = $4, leased_until = {now} + $4
		WHERE run_id = $1 AND chunk_index IN `+placeholders(5, len(chosen))+` RETURNING `+chunkColumns,
		append([]any{w.run.ID, w.doubtful, w.holder, w.Lease.Milliseconds()}, chosen...)...)
}

func (w *Worker) undoClaim(tx *tx) error {
	_, err := tx.exec(`UPDATE run_chunks SET status = 'pending', `+unleased+` WHERE run_id = $1 AND status = 'leased' AND lease_token = $2`,
		w.run.ID, w.doubtful)
	return err
}

// start reports whether the run is active, and marks it as running.
func (w *Worker) start(tx *tx) (active bool, err error) {
	var status RunStatus
	if _, err = tx.one(`SELECT status FROM runs WHERE id = $1`, w.run.ID).scan(&status); err == nil && status == RunPending {
		_, err = tx.exec(`UPDATE runs SET status = 'running' WHERE id = $1 AND status = 'pending'`, w.run.ID)
	}
	return status.Active(), err
}

// recoverLapsed takes back up to count leases that have lapsed or whose holder is gone.
func (w *Worker) recoverLapsed(tx *tx, count int, takeOver TakeOver) error {
	type holderState struct {
		holder uuid.NullUUID
		lapsed bool
	}
	holders, err := collect(tx, func(h *holderState) []any { return []any{&h.holder, &h.lapsed} },
		`SELECT holder, min(leased_until) <= {now} FROM run_chunks WHERE run_id = $1 AND status = 'leased' GROUP BY holder`, w.run.ID)
	if err != nil {
		return err
	}
	spared := uuid.Nil
	if takeOver == FromOthers {
		spared = w.holder.UUID
	}
	// The list of dead holders starts with nobody, since SQL has no empty list.
	args, lapsed := []any{w.run.ID, count, spared, uuid.Nil}, false
	for _, h := range holders {
		lapsed = lapsed || h.lapsed
		if w.gone(h.holder) {
			args, lapsed = append(args, h.holder), true
		}
	}
	if !lapsed {
		return nil
	}
	chunks, err := tx.chunks(`WHERE run_id = $1 AND status = 'leased' AND holder IS DISTINCT FROM $3
		AND (leased_until <= {now} OR holder IN `+placeholders(4, len(args)-3)+`) ORDER BY ordinal_start LIMIT $2 {skip}`, args...)
	for i := 0; i < len(chunks) && err == nil; i++ {
		err = w.takeBack(tx, &chunks[i])
	}
	return err
}

// freeCrashes is how often a chunk's worker may be seen to die before that costs
// it a recovery. Such a chunk is tried again at once, so a burst of kills would
// otherwise use up in seconds what lapsing leases take minutes to. Only a chunk
// that itself kills its worker gets past this.
const freeCrashes = 8

func (w *Worker) takeBack(tx *tx, chunk *Chunk) error {
	if w.gone(chunk.holder) {
		chunk.Crashes++
		if chunk.Crashes <= freeCrashes {
			return w.giveBack(tx, chunk, 0)
		}
	}
	return w.giveBack(tx, chunk, 1)
}

// giveBack makes a locked chunk pending again with more recoveries. Past the limit
// it is settled instead: with the results that it has kept, or else as failed.
func (w *Worker) giveBack(tx *tx, chunk *Chunk, recoveries int) error {
	switch {
	case recoveries == 0 || chunk.Recoveries+recoveries <= w.MaxRecoveries:
		chunk.Status, chunk.Recoveries = ChunkPending, chunk.Recoveries+recoveries
	case chunk.Drafted:
		chunk.Status, chunk.Recoveries = ChunkCompleted, max(chunk.Recoveries, w.MaxRecoveries)
	default:
		chunk.Status, chunk.Recoveries = ChunkFailed, max(chunk.Recoveries, w.MaxRecoveries)
	}
	chunk.LeasedUntil = 0
	_, err := tx.exec(`UPDATE run_chunks SET status = $3, recovery_count = $4, crash_count = $5, `+unleased+` WHERE run_id = $1 AND chunk_index = $2`,
		w.run.ID, chunk.Index, chunk.Status, chunk.Recoveries, chunk.Crashes)
	if err != nil || chunk.Status == ChunkPending {
		return err
	}
	_, err = tx.exec(`INSERT INTO run_chunk_settlements (run_id, `+placeColumns+`, aggregation_policy_hash, disposition, `+recordColumns+`)
		SELECT run_id, `+placeColumns+`, $3, status, `+recordColumns+`
		FROM run_chunks LEFT JOIN run_chunk_drafts USING (run_id, chunk_index) WHERE run_id = $1 AND chunk_index = $2`,
		w.run.ID, chunk.Index, w.run.Policy)
	return err
}

// Answer is the state of a chunk after a request about it, or why the request was refused.
type Answer struct {
	Chunk
	Refusal error
}

// withLeases locks the chunks of tokens and calls do with an answer for each, which says whether it holds its lease.
func (w *Worker) withLeases(ctx context.Context, op string, tokens []Token, do func(*tx, []Answer, Time) error) ([]Answer, error) {
	answers := make([]Answer, len(tokens))
	return answers, w.c.write(ctx, op, func(tx *tx) error {
		chunks, now, err := tx.leasedChunks(tokens, `{lock}`)
		if err != nil {
			return err
		}
		lapsedBy := now
		if w.holder.Valid {
			lapsedBy = 0
		}
		for i, token := range tokens {
			chunk := chunks[token.Index]
			answers[i].Refusal = chunk.admits(token, lapsedBy)
			if chunk != nil {
				answers[i].Chunk = *chunk
			}
		}
		return do(tx, answers, now)
	})
}

// Heartbeat extends leases by the term with which they were claimed.
func (w *Worker) Heartbeat(ctx context.Context, tokens []Token) ([]Answer, error) {
	return w.withLeases(ctx, "heartbeat", tokens, func(tx *tx, answers []Answer, now Time) error {
		args := []any{w.run.ID, int64(now)}
		for i := range answers {
			if a := &answers[i]; a.Refusal == nil {
				a.LeasedUntil, args = now+Time(a.term), append(args, a.Index)
			}
		}
		if len(args) == 2 {
			return nil
		}
		_, err := tx.exec(`UPDATE run_chunks SET leased_until = $2 + lease_term WHERE run_id = $1 AND chunk_index IN `+placeholders(3, len(args)-2), args...)
		return err
	})
}
