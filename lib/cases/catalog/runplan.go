package catalog

import (
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

const statusOfRun = `(SELECT r.status FROM runs r WHERE r.id = run_plans.run_id)`

var plans = &ledger{
	noun: "run", table: "run_plans", id: "run_id", objects: "run_plan_objects", parent: "run_id",
	state:     statusOfRun,
	writable:  statusOfRun + ` = 'creating'`,
	abandoned: `status = 'preparing'`,
	leaf:      planformat.KindChunks, cursor: "chunk_cursor", advance: `chunk_cursor = $3`,
}

// AdmitLimit is the most chunks that one call of Admit takes.
const AdmitLimit = 256

// ClaimNewRun inserts a run if it is absent, and is then ClaimRun.
func (c *Catalog) ClaimNewRun(ctx context.Context, r Run, scorecard profile.Scorecard) (*Lease, Run, error) {
	return c.claimRun(ctx, r, c.insertRun(r, scorecard))
}

// ErrBegun is the cause with which ClaimSoleRun refuses.
var ErrBegun = errors.New("another process has begun a run of the same request")

// ClaimSoleRun is ClaimNewRun, unless the request has an unfinished run besides those that the caller has passed over.
func (c *Catalog) ClaimSoleRun(ctx context.Context, r Run, scorecard profile.Scorecard, passedOver []Run) (*Lease, Run, error) {
	requireSole := func(tx *tx) error {
		if err := c.dialect.lock(tx, "#"+r.Request); err != nil {
			return err
		}
		unfinished, err := tx.unfinishedRuns(r.Request, true)
		for _, other := range unfinished {
			if !slices.ContainsFunc(passedOver, func(known Run) bool { return known.ID == other.ID }) {
				return fault.Conflict.Errorf("run %s: %w", other.ID, ErrBegun)
			}
		}
		return err
	}
	return c.claimRun(ctx, r, requireSole, c.insertRun(r, scorecard))
}

func (c *Catalog) insertRun(r Run, scorecard profile.Scorecard) func(*tx) error {
	createdAt, createdBy := c.creation(r.Creation)
	return func(tx *tx) error {
		if err := tx.keepSources(&r); err != nil {
			return err
		}
		added, err := tx.exec(`INSERT INTO runs (id, name, meta, status, gate_status, identity, chunk_size,
				profile_hash, aggregation_policy_hash, execution_plan_hash, request_hash, reuse_run_id, scorecard, repeat_count, outputs_run_id, created_at, created_by)
			VALUES ($1, $2, $3, 'creating', 'pending', $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, coalesce($14, {now}), $15) ON CONFLICT DO NOTHING`,
			r.ID, r.Name, asJSON(r.Meta), asJSON(r.Identity), r.ChunkSize,
			r.Profile, r.Policy, r.ExecutionPlan, r.Request, r.Reuse, asJSON(scorecard), r.Repeat, r.OutputsFrom, createdAt, createdBy)
		if err != nil || added == 0 {
			return err
		}
		if err := tx.refuseWhileDeleting(OfRun, r.ID); err != nil {
			return err
		}
		_, err = tx.exec(`INSERT INTO run_plans (run_id, catalog_id, status, storage_alias, binding_hash, limits, execution_requested)
			VALUES ($1, $2, 'preparing', $3, $4, $5, $6)`, r.ID, r.Dataset, r.Alias, r.Binding, asJSON(r.Limits), r.ExecutionRequested)
		return err
	}
}

// ClaimRun leases the creation of the run want.ID, which must have been asked
// for as want was, and returns its state. A request to execute is never taken back.
func (c *Catalog) ClaimRun(ctx context.Context, want Run) (*Lease, Run, error) {
	return c.claimRun(ctx, want)
}

func (c *Catalog) claimRun(ctx context.Context, want Run, first ...func(*tx) error) (lease *Lease, run Run, err error) {
	lease, err = c.claim(ctx, plans, want.ID, append(first, func(tx *tx) error {
		_, err := tx.exec(`UPDATE run_plans SET execution_requested = (execution_requested OR $2) WHERE run_id = $1`, want.ID, want.ExecutionRequested)
		if err != nil {
			return err
		}
		if run, err = tx.run(want.ID); err != nil {
			return err
		}
		return run.Require(want)
	})...)
	return lease, run, err
}

// Require refuses a request other than the run's own.
func (r *Run) Require(want Run) error {
	var what string
	switch {
	case r.Dataset != want.Dataset:
		what = "dataset"
	case r.Profile != want.Profile:
		what = "profile"
	case r.Request != want.Request:
		what = "name, meta, chunk size, number of repeats or earlier run"
	default:
		return nil
	}
	return fault.Invalid.Errorf("run %s was begun with another %s", r.ID, what).
		WithHint("repeat it with the same dataset and flags, or leave --run-id out to start a new run")
}

// PublishPlan makes the plan ready. Projections has each shard's case projection
// hash. The lease is kept, so that nobody comes between this and admission.
func (l *Lease) PublishPlan(ctx context.Context, reference ref.Ref, m *planformat.Manifest, projections []ref.Digest) error {
	roots, rows := []ref.Ref{reference, m.Configuration, m.Chunks.Object}, make([][]any, len(m.Shards))
	for i, shard := range m.Shards {
		rows[i] = []any{l.ID, shard.Shard, shard.Cases, shard.Chunks, shard.Hash, projections[i].String()}
		if shard.Gates.First != nil {
			roots = append(roots, *shard.Gates.First)
		}
	}
	return l.fenced(ctx, "publish plan", func(tx *tx) error {
		if err := l.publishable(tx, roots...); err != nil {
			return err
		}
		err := tx.change(l.String()+" cannot be published: not all of its chunks are acknowledged",
			`UPDATE run_plans SET status = 'ready', manifest = $2 WHERE run_id = $1 AND status = 'preparing' AND chunk_cursor = $3`,
			l.ID, asJSON(reference), m.ChunkCount)
		if err != nil {
			return err
		}
		_, err = tx.insert(`INSERT INTO run_plan_shards (run_id, run_shard, case_count, chunk_count, planned_chunk_hash, case_projection_hash)`, rows, ``)
		return err
	})
}

// change runs a statement that must change a row.
func (t *tx) change(otherwise, query string, args ...any) error {
	rows, err := t.exec(query, args...)
	if err == nil && rows == 0 {
		return fault.Conflict.Errorf("%s", otherwise)
	}
	return err
}

// Admit inserts the chunks that continue the admission cursor of a ready plan.
func (l *Lease) Admit(ctx context.Context, places []planformat.Place) error {
	rows := make([][]any, len(places))
	for i, p := range places {
		rows[i] = []any{l.ID, p.Index, p.ID, p.Shard, p.Start, p.End}
	}
	return l.fenced(ctx, "admit chunks", func(tx *tx) error {
		err := tx.change(l.String()+": the chunks do not continue those admitted",
			`UPDATE run_plans SET admission_cursor = $3 WHERE run_id = $1 AND status = 'ready' AND admission_cursor = $2`,
			l.ID, places[0].Index, places[0].Index+len(places))
		if err != nil {
			return err
		}
		// A row that is there already and differs is found by Activate.
		_, err = tx.insert(`INSERT INTO run_chunks (run_id, `+placeColumns+`)`, rows, `ON CONFLICT DO NOTHING`)
		return err
	})
}

// Activate opens the run to workers and ends the lease, if its chunk rows fold
// to the plan's totals. Counts has each shard's planned count of each gate.
func (l *Lease) Activate(ctx context.Context, planned planformat.Fold, counts [][]int64) (Run, error) {
	return l.activate(ctx, planned, counts, func(tx *tx) error {
		_, err := tx.exec(`UPDATE runs SET status = 'pending' WHERE id = $1`, l.ID)
		return err
	})
}

func (l *Lease) activate(ctx context.Context, planned planformat.Fold, counts [][]int64, setStatus func(*tx) error) (run Run, err error) {
	rows := make([][]any, len(planned))
	for i, shard := range planned {
		rows[i] = []any{l.ID, shard.Shard, 0, 0, "", "", asJSON(counts[i])}
	}
	err = l.fencedLast(ctx, "activate run", func(tx *tx) error {
		var admitted planformat.Fold
		err := tx.each(`SELECT `+placeColumns+` FROM run_chunks WHERE run_id = $1 ORDER BY chunk_index`, []any{l.ID}, func(scan scanner) error {
			var p planformat.Place
			err := scan(placeTargets(&p)...)
			admitted.Add(p)
			return err
		})
		if err != nil {
			return err
		}
		shards, err := tx.shards(l.ID)
		if err != nil {
			return err
		}
		if !slices.Equal(admitted, planned) || !shards.match(planned) {
			return fault.Corrupt.Errorf("%s: its rows in the catalog are not the chunks of its plan", l).WithHint("create a new run")
		}
		// Every row exists, so this is one statement that updates them all.
		_, err = tx.insert(`INSERT INTO run_plan_shards (run_id, run_shard, case_count, chunk_count, planned_chunk_hash, case_projection_hash, gate_counts)`,
			rows, `ON CONFLICT (run_id, run_shard) DO UPDATE SET gate_counts = excluded.gate_counts`)
		if err != nil {
			return err
		}
		if err := setStatus(tx); err != nil {
			return err
		}
		run, err = tx.run(l.ID)
		return err
	})
	run.LeasedUntil = 0
	return run, err
}

// shardRows are a run's shards. Each has its gates' planned counts once the run has been activated.
type shardRows []shardRow

type shardRow struct {
	planformat.Totals
	gates []int64
}

func (t *tx) shards(run uuid.UUID) (shardRows, error) {
	return collect(t, func(s *shardRow) []any { return []any{&s.Shard, &s.Cases, &s.Chunks, &s.Hash, asJSON(&s.gates)} },
		`SELECT run_shard, case_count, chunk_count, planned_chunk_hash, gate_counts FROM run_plan_shards WHERE run_id = $1 ORDER BY run_shard`, run)
}

func (rows shardRows) match(fold planformat.Fold) bool {
	return slices.EqualFunc(rows, fold, func(row shardRow, totals planformat.Totals) bool { return row.Totals == totals })
}
