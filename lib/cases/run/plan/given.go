package plan

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// findSource returns the run whose outputs are to be sent with the cases.
func (c *creation) findSource(ctx context.Context) (id uuid.NullUUID, err error) {
	source, err := c.catalog.FindRun(ctx, c.OutputsFrom)
	if err != nil {
		return id, err
	}
	if source.Repeat < c.want.Repeat {
		return id, fault.Invalid.Errorf("run %s has outputs for %d repeats, not %d", source.ID, source.Repeat, c.want.Repeat).WithHint("leave --repeat out")
	}
	hasOutputs, err := c.catalog.HasOutputs(ctx, source.ID)
	if err == nil && !hasOutputs {
		err = fault.Invalid.Errorf("run %s has no outputs", source.ID).WithHint(`name a run whose evaluator printed an "output" with its results`)
	}
	return uuid.NullUUID{UUID: source.ID, Valid: true}, err
}

// byQuestion pairs cases by what a model may have been shown, so that an output survives a corrected expected answer.
var byQuestion = pairing{
	content: func(c *dataset.Case) ref.Digest {
		return ref.Sum(canon.MustMarshal([]canon.Value{c.Input, c.Context, c.Metadata}))
	},
	wanted: func(r *result.Result) bool { return r.Output != nil },
}

// give copies the source run's outputs for each admitted chunk: of a repeat with several, that of the first binding.
func (p *Plan) give(ctx context.Context, storage *blob.Storage, lease *catalog.Lease) error {
	source, err := p.catalog.Run(ctx, p.Run.OutputsFrom.UUID)
	if err != nil {
		return err
	}
	from, err := Open(ctx, p.catalog, storage, source)
	if err != nil {
		return err
	}
	task := observe.Start(ctx, "copying outputs", int64(p.Run.CaseCount), 0)
	defer task.Done()
	c := &carrier{plan: p, lease: lease}
	var outputs result.PartWriter
	lacking := p.Run.CaseCount * p.Run.Repeat
	err = p.eachMatch(ctx, from, byQuestion, func(ordinal int, one *dataset.Case, results []result.Entry) error {
		task.Add(1, 0)
		for i, r := range results {
			if r.Repeat < p.Run.Repeat && (i == 0 || results[i-1].Repeat != r.Repeat) {
				outputs.Add(result.Origin{CaseID: one.ID, Repeat: r.Repeat}, r.Output)
				lacking--
			}
		}
		place, last := p.chunkEndingAt(ordinal)
		if !last {
			return nil
		}
		sealed, carried := Sealed{}, catalog.Carried{Index: place.Index}
		sealed.outputs, carried.Given = outputs.Take(p.describer(place))
		if carried.Given == nil {
			return nil
		}
		return c.add(ctx, sealed, carried)
	})
	if err != nil {
		return err
	}
	if lacking > 0 {
		observe.Warnf(ctx, "run %s has no output for %d of the %d cases and repeats, which are sent without one", source.ID, lacking, p.Run.CaseCount*p.Run.Repeat)
	}
	return c.commit(ctx)
}
