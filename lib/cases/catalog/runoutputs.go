package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/fault"
)

// outputs is only ever claimed for cleanup. What an ended run's workers
// recorded and no receipt names is garbage, while its ready plan stays.
var outputs = &ledger{
	noun: "run", table: "run_plans", id: "run_id", objects: "run_outputs", parent: "run_id",
	state:     statusOfRun,
	abandoned: `status = 'ready'`,
}

// OutputLog records the keys that a run's workers are about to write. It is their blob.ProbeLog too.
type OutputLog struct {
	c   *Catalog
	run uuid.UUID
}

// OutputLog returns the log of a run.
func (c *Catalog) OutputLog(run uuid.UUID) OutputLog { return OutputLog{c, run} }

// RecordOutputs authorises the writing of these objects. Once the run has ended it fails with ErrClosed.
func (o OutputLog) RecordOutputs(ctx context.Context, refs []ref.Ref) error {
	return o.record(ctx, string(planformat.KindOutputs), refs)
}

// Record implements blob.ProbeLog.
func (o OutputLog) Record(ctx context.Context, reference ref.Ref) error {
	return o.record(ctx, "probe", []ref.Ref{reference})
}

func (o OutputLog) record(ctx context.Context, kind string, refs []ref.Ref) error {
	rows := make([][]any, len(refs))
	for i, reference := range refs {
		rows[i] = []any{o.run, reference.Key, kind, asJSON(reference)}
	}
	return o.c.write(ctx, "record outputs", func(tx *tx) error {
		open, err := tx.one(`SELECT 1 FROM run_plans WHERE run_id = $1 AND cleanup_after IS NULL {lock}`, o.run).scan(new(int))
		if err != nil {
			return err
		}
		if !open {
			return fault.Conflict.Errorf("run %s has ended: %w", o.run, ErrClosed)
		}
		_, err = tx.insert(`INSERT INTO run_outputs (run_id, object_key, kind, reference)`, rows, `ON CONFLICT DO NOTHING`)
		return err
	})
}

// Settle implements blob.ProbeLog.
func (o OutputLog) Settle(ctx context.Context, reference ref.Ref) error {
	return o.c.write(ctx, "settle probe", func(tx *tx) error { return tx.spareOutputs(o.run, []string{reference.Key}) })
}

// Unsettled implements blob.ProbeLog. Another worker may be using any other key, so they are left to cleanup.
func (OutputLog) Unsettled(context.Context, int) ([]ref.Ref, error) { return nil, nil }

// spareOutputs takes keys out of cleanup's reach.
func (t *tx) spareOutputs(run uuid.UUID, keys []string) error {
	if len(keys) == 0 {
		return nil
	}
	query, args := outputs.withKeys(`UPDATE {objects} SET acknowledged = TRUE, cleaned = TRUE WHERE {keys}`, run, keys)
	_, err := t.exec(query, args...)
	return err
}

// DueRuns lists the ended runs whose quarantine has passed and which have something to clean, oldest first.
func (c *Catalog) DueRuns(ctx context.Context) (ids []uuid.UUID, err error) {
	err = c.read(ctx, "list due cleanups", func(tx *tx) error {
		ids, err = collect(tx, self[uuid.UUID], `SELECT run_id FROM run_plans WHERE `+plans.due()+` OR `+outputs.due()+`
			AND EXISTS (SELECT 1 FROM run_outputs o WHERE o.run_id = run_plans.run_id AND NOT o.cleaned) ORDER BY cleanup_after, run_id`)
		return err
	})
	return ids, err
}

// ClaimRunCleanup leases an ended run whose quarantine has passed. The lease
// reaches the objects of a plan that never became ready, or else stray outputs.
func (c *Catalog) ClaimRunCleanup(ctx context.Context, run Run) (*Lease, error) {
	if run.Manifest == nil {
		return c.claimCleanup(ctx, plans, run.ID)
	}
	return c.claimCleanup(ctx, outputs, run.ID)
}
