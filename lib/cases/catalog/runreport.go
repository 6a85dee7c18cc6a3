package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

// CompleteRun returns a run's state, after completing it if every chunk has a
// receipt. Any process may call it, once its own settlement has committed.
func (c *Catalog) CompleteRun(ctx context.Context, id uuid.UUID) (run Run, err error) {
	open := false
	err = c.read(ctx, "find open chunks", func(tx *tx) error {
		if run, err = tx.run(id); err != nil || !run.Status.Active() {
			return err
		}
		_, err = tx.one(`SELECT COALESCE(
			(SELECT min(ordinal_start) FROM run_chunks WHERE run_id = $1 AND status = 'pending'),
			(SELECT min(ordinal_start) FROM run_chunks WHERE run_id = $1 AND status = 'leased')) IS NOT NULL`, id).scan(&open)
		return err
	})
	if err != nil || open || !run.Status.Active() {
		return run, err
	}
	err = c.write(ctx, "complete run", func(tx *tx) error {
		if run, err = tx.lockRun(id); err != nil || !run.Status.Active() {
			return err
		}
		report, err := tx.foldReceipts(&run, true)
		if err != nil {
			return err
		}
		if err := tx.endRun(id, RunCompleted, report.GateStatus, asJSON(report), nil); err != nil {
			return err
		}
		run, err = tx.run(id)
		return err
	})
	return run, err
}

// Report returns the stored report of a completed run. Any other run gets
// provisional figures, in which each case without a result is missing, and never passes.
func (c *Catalog) Report(ctx context.Context, run Run) (report profile.Report, err error) {
	err = c.read(ctx, "read report", func(tx *tx) error {
		if run.Status == RunCompleted {
			return tx.readOfRun(run.ID, `report`, &report)
		}
		report, err = tx.foldReceipts(&run, false)
		if err != nil {
			return err
		}
		report.GateStatus = run.GateStatus
		return tx.requireRun(run.ID)
	})
	return report, err
}

// Scorecard returns the rules by which a run passes.
func (c *Catalog) Scorecard(ctx context.Context, run uuid.UUID) (scorecard profile.Scorecard, err error) {
	err = c.read(ctx, "read scorecard", func(tx *tx) error {
		scorecard, err = tx.scorecard(run)
		return err
	})
	return scorecard, err
}

func (t *tx) scorecard(run uuid.UUID) (scorecard profile.Scorecard, err error) {
	err = t.readOfRun(run, `scorecard`, &scorecard)
	return scorecard, err
}

// readOfRun reads a JSON column of a run that was found earlier.
func (t *tx) readOfRun(run uuid.UUID, column string, into any) error {
	found, err := t.one(`SELECT `+column+` FROM runs WHERE id = $1`, run).scan(asJSON(into))
	if err == nil && !found {
		return deleted(OfRun, run)
	}
	return err
}

// foldReceipts sums a run's receipts. For a final report they must be exactly the chunks of the plan;
// a provisional one also counts the results of chunks that have none yet.
func (t *tx) foldReceipts(run *Run, final bool) (report profile.Report, err error) {
	scorecard, err := t.scorecard(run.ID)
	if err != nil {
		return report, err
	}
	shards, err := t.shards(run.ID)
	if err != nil {
		return report, err
	}
	contradiction := fault.Corrupt.Errorf("run %s: its receipts contradict its plan", run.ID).WithHint("restore the catalog from a backup, or cancel the run")
	var fold planformat.Fold
	tallies := make([]*profile.Tally, planformat.MaxShards)
	for i := range tallies {
		tallies[i] = scorecard.NewTally()
	}
	query := `SELECT aggregation_policy_hash, summary, ` + placeColumns + ` FROM run_chunk_settlements WHERE run_id = $1 ORDER BY chunk_index`
	if !final {
		query = `SELECT COALESCE(s.aggregation_policy_hash, (SELECT aggregation_policy_hash FROM runs WHERE id = $1)), COALESCE(s.summary, d.summary),
			c.chunk_index, c.chunk_id, c.run_shard, c.ordinal_start, c.ordinal_end FROM ` + chunksWithResults
	}
	err = t.each(query, []any{run.ID}, func(scan scanner) error {
		var policy profile.PolicyHash
		var tally profile.Tally
		var p planformat.Place
		if err := scan(append([]any{&policy, asJSON(&tally)}, placeTargets(&p)...)...); err != nil {
			return err
		}
		if policy != run.Policy || len(tally.Gates) > len(scorecard.Gates) {
			return contradiction
		}
		fold.Add(p)
		tallies[p.Shard].Add(&tally)
		return nil
	})
	if err != nil {
		return report, err
	}
	total, expected := scorecard.NewTally(), make([]int64, len(scorecard.Gates))
	for _, shard := range shards {
		tally := tallies[shard.Shard]
		if final && !tally.Within(int64(shard.Cases), shard.gates) {
			return report, contradiction
		}
		total.Add(tally)
		for i, planned := range shard.gates[:min(len(shard.gates), len(expected))] {
			expected[i] += planned
		}
	}
	if final && (len(shards) == 0 || !shards.match(fold)) {
		return report, contradiction
	}
	return scorecard.Report(total, int64(run.CaseCount), expected), nil
}
