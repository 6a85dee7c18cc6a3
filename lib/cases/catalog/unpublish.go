package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"bobr/lib/fault"
)

// ErrDeleted is the cause of a fault.Missing for a dataset or run that was there a moment ago.
var ErrDeleted = errors.New("it has been deleted")

func deleted(kind Subject, id uuid.UUID) error {
	return fault.Missing.Errorf("%s %s: %w", kind, id, ErrDeleted)
}

// keepDataset keeps a dataset from being deleted until the transaction ends.
func (t *tx) keepDataset(id uuid.UUID) error {
	return t.require(OfDataset, id, `SELECT 1 FROM dataset_catalog WHERE id = $1 {share}`)
}

// keepSources is keepDataset for all that a new run is made from.
func (t *tx) keepSources(r *Run) error {
	for _, source := range []uuid.NullUUID{r.Reuse, r.OutputsFrom} {
		if !source.Valid {
			continue
		}
		if err := t.require(OfRun, source.UUID, `SELECT 1 FROM run_plans WHERE run_id = $1 {share}`); err != nil {
			return err
		}
	}
	return t.keepDataset(r.Dataset)
}

// requireRun follows a read that found nothing more, and so tells the end of a run's rows from their deletion.
func (t *tx) requireRun(id uuid.UUID) error {
	return t.require(OfRun, id, `SELECT 1 FROM runs WHERE id = $1`)
}

// pageOfRun passes on a page of a run's rows. The empty one that ends them is an error if the run is gone.
func pageOfRun[T any](t *tx, run uuid.UUID, page []T, err error) ([]T, error) {
	if err == nil && len(page) == 0 {
		err = t.requireRun(run)
	}
	return page, err
}

func (t *tx) require(kind Subject, id uuid.UUID, query string) error {
	found, err := t.one(query, id).scan(new(int))
	if err == nil && !found {
		return deleted(kind, id)
	}
	return err
}

// refuseWhileDeleting follows the insertion of an upload or run. One with the id of
// an unfinished deletion would write the very keys that are about to be deleted.
func (t *tx) refuseWhileDeleting(kind Subject, id uuid.UUID) error {
	found, err := t.one(`SELECT 1 FROM deletions WHERE id = $1 AND asked_as IS NOT NULL`, id).scan(new(int))
	if found {
		return fault.Busy.Errorf("%s %s is still being deleted", kind, id).WithHint("finish that with the same delete command, or with cleanup --all")
	}
	return err
}

// unpublishTimePerCase is ample, so that no deletion is too large for its one transaction.
const unpublishTimePerCase = time.Millisecond

// Unpublish removes every row of the datasets and runs in one transaction, and
// records their keys for deletion. A dataset's runs must come before it.
func (c *Catalog) Unpublish(ctx context.Context, deletions []Deletion) error {
	timeout := operationTimeout
	for _, d := range deletions {
		timeout += time.Duration(d.CaseCount) * unpublishTimePerCase
	}
	return c.writeWithin(ctx, "unpublish", timeout, func(tx *tx) error {
		for i := range deletions {
			unpublish := tx.unpublishRun
			if deletions[i].Kind == OfDataset {
				unpublish = tx.unpublishDataset
			}
			if err := unpublish(&deletions[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *tx) unpublishDataset(d *Deletion) error {
	if _, err := t.one(`SELECT 1 FROM dataset_uploads WHERE id = $1 {lock}`, d.ID).scan(new(int)); err != nil {
		return err
	}
	if _, err := t.one(`SELECT 1 FROM dataset_catalog WHERE id = $1 {lock}`, d.ID).scan(new(int)); err != nil {
		return err
	}
	upload, err := t.upload(d.ID)
	if err != nil {
		return err
	}
	runs, err := t.runs(`WHERE p.catalog_id = $1 LIMIT 1`, d.ID)
	if err != nil {
		return err
	}
	if len(runs) > 0 {
		return fault.Conflict.Errorf("dataset %s has just got the run %s; nothing was deleted", d.ID, runs[0].ID).WithHint("run the same command again")
	}
	if err := upload.checkDeletable(); err != nil {
		return err
	}
	if err := t.beginDeletion(d, upload.CleanupAfter, uuid.NullUUID{}, uuid.NullUUID{}, uploads); err != nil {
		return err
	}
	if err := t.deleteRows(d.ID, `dataset_upload_objects WHERE upload_id`, `dataset_catalog WHERE id`, `dataset_uploads WHERE id`); err != nil {
		return err
	}
	return t.forgetNames(d.ID)
}

func (u *Upload) checkDeletable() error {
	if u.Status.Unfinished() {
		return fault.Conflict.Errorf("upload %s is %s, so it cannot be deleted", u.ID, u.Status).WithHint("run bobr-ingest abort %s first", u.ID)
	}
	return nil
}

func (t *tx) unpublishRun(d *Deletion) error {
	// A first claim locks only the row of runs.
	for _, lock := range []string{`run_plans WHERE run_id`, `runs WHERE id`} {
		if _, err := t.one(`SELECT 1 FROM `+lock+` = $1 {lock}`, d.ID).scan(new(int)); err != nil {
			return err
		}
	}
	run, err := t.run(d.ID)
	if err != nil {
		return err
	}
	if err := t.checkDeletable(&run); err != nil {
		return err
	}
	quarantine, err := t.quarantineOf(&run)
	if err != nil {
		return err
	}
	if err := t.beginDeletion(d, quarantine, run.Reuse, run.OutputsFrom, plans, outputs); err != nil {
		return err
	}
	return t.deleteRows(d.ID, `run_chunk_settlements WHERE run_id`, `run_chunk_drafts WHERE run_id`, `run_chunks WHERE run_id`,
		`run_plan_shards WHERE run_id`, `run_outputs WHERE run_id`, `run_plan_objects WHERE run_id`, `run_plans WHERE run_id`, `runs WHERE id`)
}

func (t *tx) checkDeletable(run *Run) error {
	if run.Status == RunRunning {
		return fault.Conflict.Errorf("run %s is being worked, so it cannot be deleted", run.ID).WithHint("run bobr-runplan cancel %s first", run.ID)
	}
	var copier uuid.UUID
	copying, err := t.one(`SELECT id FROM runs WHERE status = 'creating' AND $1 IN (reuse_run_id, outputs_run_id)`, run.ID).scan(&copier)
	if copying {
		return fault.Conflict.Errorf("run %s is being created from the results of run %s, so that run cannot be deleted", copier, run.ID).
			WithHint("finish creating it, or run bobr-runplan cancel %s first", copier)
	}
	return err
}

// quarantineOf returns the time until which a write of the run's may still arrive, or 0 if none can: every
// recorded key is known to be stored, and no chunk was taken from a worker that might store its outputs again.
func (t *tx) quarantineOf(run *Run) (until Time, err error) {
	if err := t.revoke(plans, run.ID); err != nil {
		return 0, err
	}
	_, err = t.one(`SELECT cleanup_after FROM run_plans WHERE run_id = $1 AND (
		EXISTS (SELECT 1 FROM run_plan_objects WHERE run_id = $1 AND NOT acknowledged AND NOT cleaned) OR
		EXISTS (SELECT 1 FROM run_outputs WHERE run_id = $1 AND NOT acknowledged AND NOT cleaned) OR
		EXISTS (SELECT 1 FROM run_chunks WHERE run_id = $1 AND recovery_count > 0))`, run.ID).scan(&until)
	return until, err
}

// beginDeletion records d, with the keys that the ledgers have for it. A probe's key that is settled may be another's.
func (t *tx) beginDeletion(d *Deletion, quarantine Time, reuse, outputsFrom uuid.NullUUID, ledgers ...*ledger) error {
	// An id that was deleted before has since been imported again.
	if _, err := t.exec(`DELETE FROM deletions WHERE id = $1 AND asked_as IS NULL`, d.ID); err != nil {
		return err
	}
	_, err := t.exec(`INSERT INTO deletions (id, kind, catalog_id, reuse_run_id, outputs_run_id, asked_as, summary,
			storage_alias, binding_hash, cleanup_after, deleted_by, deleted_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, {now})`,
		d.ID, d.Kind, d.Dataset, reuse, outputsFrom, d.AskedAs, asJSON(d), d.Alias, d.Binding, int64(quarantine), t.c.User)
	for i := 0; i < len(ledgers) && err == nil; i++ {
		_, err = t.exec(ledgers[i].sql(`INSERT INTO deletion_objects (deletion_id, object_key, kind, reference)
			SELECT {parent}, object_key, kind, reference FROM {objects} WHERE {parent} = $1 AND (kind <> 'probe' OR NOT cleaned)`), d.ID)
	}
	return err
}

// deleteRows deletes the rows of id from each "TABLE WHERE COLUMN" in turn.
func (t *tx) deleteRows(id uuid.UUID, from ...string) error {
	for _, rows := range from {
		if _, err := t.exec(`DELETE FROM `+rows+` = $1`, id); err != nil {
			return err
		}
	}
	return nil
}
