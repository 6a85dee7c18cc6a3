package plan

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// commandMeta is where bobr-eval.sh records its command line. Fingerprints say more, where both runs have one.
const commandMeta = "command"

// findReusable requires that the earlier run measured the same things of the same subject.
// It finds none if the name is not yet in use, or if the run is known to be of another evaluator.
func (c *creation) findReusable(ctx context.Context) (id uuid.NullUUID, err error) {
	earlier, err := c.catalog.FindRun(ctx, c.Reuse)
	if errors.Is(err, fault.Missing) && uuid.Validate(c.Reuse) != nil {
		observe.Warnf(ctx, "there is no run %q to reuse, so every case will be evaluated", c.Reuse)
		return id, nil
	}
	if err != nil || c.passesOver(ctx, earlier, "reused") {
		return id, err
	}
	theirs, ours := maps.Clone(earlier.Meta), maps.Clone(c.want.Meta)
	if c.Evaluator != nil && earlier.Evaluator != nil {
		delete(theirs, commandMeta)
		delete(ours, commandMeta)
	}
	switch {
	case !maps.Equal(theirs, ours):
		return id, fault.Invalid.Errorf("run %s cannot be reused: it has other meta", earlier.ID).
			WithHint("give the same --meta; bobr-runplan status %s shows it", earlier.ID)
	case earlier.OutputsFrom != c.want.OutputsFrom && earlier.ID != c.want.OutputsFrom.UUID:
		return id, fault.Invalid.Errorf("run %s cannot be reused: it scored other outputs", earlier.ID).
			WithHint("give the same --outputs-from, or leave --reuse out")
	case earlier.Manifest == nil:
		observe.Warnf(ctx, "run %s has no results to reuse: its creation never finished", earlier.ID)
	case earlier.Profile != c.want.Profile:
		err = c.requireSameMeasures(ctx, earlier)
	}
	return uuid.NullUUID{UUID: earlier.ID, Valid: true}, err
}

// passesOver reports, and tells the user, if a run holds the results of another evaluator than the one to come.
func (c *creation) passesOver(ctx context.Context, run catalog.Run, verb string) bool {
	change := c.changeFrom(run)
	if change != "" {
		observe.Warnf(ctx, "starting afresh: run %s is not %s, since its results are of another evaluator: %s", run.ID, verb, change)
	}
	return change != ""
}

func (c *creation) changeFrom(run catalog.Run) string {
	if c.Evaluator == nil {
		return ""
	}
	return run.Evaluator.Change(c.Evaluator)
}

// requireSameMeasures compares the parts of two profiles that an evaluator acts on. The rest only judges its values.
func (c *creation) requireSameMeasures(ctx context.Context, earlier catalog.Run) error {
	p, err := Open(ctx, c.catalog, c.storage, earlier)
	if err != nil {
		return err
	}
	if !bytes.Equal(p.Profile.Agent, c.Profile.Agent) {
		return fault.Invalid.Errorf("run %s cannot be reused: its profile has another agent", earlier.ID).
			WithHint("leave --reuse out, so that this agent answers every case")
	}
	same, changed := c.Profile.CompareBindings(p.Profile)
	if len(same) == 0 {
		return fault.Invalid.Errorf("run %s cannot be reused: its profile has no binding with the same id, ref and config", earlier.ID).
			WithHint("to score its outputs in another way, use --outputs-from")
	}
	if len(changed) > 0 {
		observe.Warnf(ctx, "the bindings %q are new or changed, so they will be evaluated", changed)
	}
	return nil
}

// reuse gives each admitted chunk the scored results that the earlier run has for its cases, and judges their values again.
func (p *Plan) reuse(ctx context.Context, storage *blob.Storage, lease *catalog.Lease) error {
	earlier, err := p.catalog.Run(ctx, p.Run.Reuse.UUID)
	if err != nil || earlier.Manifest == nil {
		return err
	}
	from, err := Open(ctx, p.catalog, storage, earlier)
	if err != nil {
		return err
	}
	same, _ := p.Profile.CompareBindings(from.Profile)
	by := pairing{
		content: func(c *dataset.Case) ref.Digest { return ref.Digest(c.Hash) },
		wanted: func(r *result.Result) bool {
			_, comparable := slices.BinarySearch(same, r.BindingID)
			return comparable && r.Outcome == profile.Completed
		},
	}
	task := observe.Start(ctx, "reusing", int64(p.Run.CaseCount), 0)
	defer task.Done()
	r := &reuser{carrier: carrier{plan: p, lease: lease}, assigner: newAssigner(p.Profile)}
	err = p.eachMatch(ctx, from, by, func(ordinal int, one *dataset.Case, results []result.Entry) error {
		task.Add(1, 0)
		return r.addCase(ctx, ordinal, one, results)
	})
	if err != nil {
		return err
	}
	return r.commit(ctx)
}

// reuser fills one chunk's sheet at a time.
type reuser struct {
	carrier
	assigner *assigner
	sheet    *result.Sheet
}

func (r *reuser) addCase(ctx context.Context, ordinal int, one *dataset.Case, results []result.Entry) error {
	run := &r.plan.Run
	if ordinal%run.ChunkSize == 0 {
		r.sheet = result.NewSheet(r.plan.Profile.Scorecard, run.ChunkSize, run.Repeat)
	}
	assignment, err := r.assigner.assign(ordinal, one)
	if err != nil {
		return err
	}
	r.sheet.Add(keyOf(ordinal, one), assignment)
	for _, earlier := range results {
		earlier.Reused = true
		_ = r.sheet.Keep(one.ID, earlier.Result) // one that this run has no place or score for stays behind
	}
	place, last := r.plan.chunkEndingAt(ordinal)
	if !last || !r.sheet.Changed() {
		return nil
	}
	sealed := r.plan.Seal(place, r.sheet)
	return r.add(ctx, sealed, catalog.Carried{Index: place.Index, Record: sealed.Record, Complete: len(r.sheet.Unanswered()) == 0})
}
