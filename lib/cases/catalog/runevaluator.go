package catalog

import (
	"context"
	"errors"
	"maps"

	"github.com/google/uuid"

	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// ErrOtherEvaluator is the cause of a refusal to mix results.
var ErrOtherEvaluator = errors.New("it holds the results of another evaluator")

// Accepts refuses an evaluator other than the one whose results the run holds.
func (r *Run) Accepts(evaluator *result.Fingerprint) error {
	change := r.Evaluator.Change(evaluator)
	if change == "" {
		return nil
	}
	hint := "create a new run, without --reuse; if the results so far still hold, go on with --evaluator NAME"
	if r.Evaluator.Name != "" {
		hint = "give the same --evaluator, or create a new run without --reuse"
	}
	return fault.Invalid.Errorf("run %s: %w: %s", r.ID, ErrOtherEvaluator, change).WithHint("%s", hint)
}

// RecordEvaluator comes before an evaluator's first results are stored, and returns what the run then knows it by.
// Written names the files of its fingerprint that have turned out to be its own output.
func (c *Catalog) RecordEvaluator(ctx context.Context, id uuid.UUID, evaluator *result.Fingerprint, written []string) (recorded *result.Fingerprint, err error) {
	err = c.write(ctx, "record evaluator", func(tx *tx) error {
		run, err := tx.lockRun(id)
		if err != nil {
			return err
		}
		if run.Evaluator == nil {
			run.Evaluator = new(*evaluator)
			run.Evaluator.Files = maps.Clone(evaluator.Files)
		}
		recorded = run.Evaluator
		for _, name := range written {
			delete(recorded.Files, name)
		}
		if err := run.Accepts(evaluator); err != nil {
			return err
		}
		recorded.Name = evaluator.Name
		_, err = tx.exec(`UPDATE runs SET evaluator = $2 WHERE id = $1`, id, asJSON(recorded))
		return err
	})
	return recorded, err
}
