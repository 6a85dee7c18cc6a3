package catalog

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

// lockRun serialises all that ends a run, and returns the run as it then is.
func (t *tx) lockRun(id uuid.UUID) (Run, error) {
	if _, err := t.one(`SELECT 1 FROM run_plans WHERE run_id = $1 {lock}`, id).scan(new(int)); err != nil {
		return Run{}, err
	}
	return t.run(id)
}

// endRun gives a locked run its final status, and revokes all authority to write its objects.
func (t *tx) endRun(id uuid.UUID, status RunStatus, verdict profile.GateStatus, report, lastError any) error {
	if err := t.revoke(plans, id); err != nil {
		return err
	}
	_, err := t.exec(`UPDATE runs SET status = $2, gate_status = $3, report = $4, last_error = $5, ended_at = {now} WHERE id = $1`,
		id, status, verdict, report, lastError)
	return err
}

// CancelRun ends a run for good, keeping the results that it has. Cancelling again changes nothing.
func (c *Catalog) CancelRun(ctx context.Context, id uuid.UUID) (run Run, err error) {
	err = c.write(ctx, "cancel run", func(tx *tx) error {
		if run, err = tx.lockRun(id); err != nil || run.Status == RunCancelled {
			return err
		}
		if run.Status.Ended() {
			return fault.Conflict.Errorf("run %s has %s, so it cannot be cancelled", id, run.Status)
		}
		if err := tx.endRun(id, RunCancelled, profile.Fail, nil, nil); err != nil {
			return err
		}
		if err := tx.cancelChunks(&run); err != nil {
			return err
		}
		run, err = tx.run(id)
		return err
	})
	return run, err
}

func (t *tx) cancelChunks(run *Run) error {
	_, err := t.exec(`UPDATE run_chunks SET status = 'cancelled', `+unleased+` WHERE run_id = $1 AND chunk_index IN
		(SELECT chunk_index FROM run_chunks WHERE run_id = $1 AND `+openChunk+` ORDER BY chunk_index {lock})`, run.ID)
	if err != nil {
		return err
	}
	_, err = t.exec(`INSERT INTO run_chunk_settlements (run_id, `+placeColumns+`, aggregation_policy_hash, disposition)
		SELECT run_id, `+placeColumns+`, $2, status FROM run_chunks WHERE run_id = $1 AND status = 'cancelled'`, run.ID, run.Policy)
	return err
}

// FailRun ends a creation that no retry could finish.
func (l *Lease) FailRun(ctx context.Context, cause error) error {
	reason := strings.ToValidUTF8(strings.ReplaceAll(cause.Error(), "\x00", ""), "")
	return l.fencedLast(ctx, "fail run", func(tx *tx) error { return tx.endRun(l.ID, RunFailed, profile.Fail, nil, reason) })
}
