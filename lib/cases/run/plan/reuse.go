package plan

import (
	"bytes"
	"context"
	"iter"
	"maps"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// findReusable requires that the earlier run measured the same things of the same subject.
func (c *creation) findReusable(ctx context.Context) (id uuid.NullUUID, err error) {
	earlier, err := c.catalog.FindRun(ctx, c.Reuse)
	switch {
	case err != nil:
		return id, err
	case earlier.Policy != c.want.Policy:
		return id, fault.Invalid.Errorf("run %s cannot be reused: it has another aggregation_policy_hash", earlier.ID).
			WithHint("give the same --profile, or the same --min-score and --min-coverage")
	case !maps.Equal(earlier.Meta, c.want.Meta):
		return id, fault.Invalid.Errorf("run %s cannot be reused: it has other meta", earlier.ID).
			WithHint("give the same --meta; bobr-runplan status %s shows it", earlier.ID)
	case earlier.Manifest == nil:
		observe.Warnf(ctx, "run %s has no results to reuse: its creation never finished", earlier.ID)
	case earlier.Profile != c.want.Profile:
		err = c.requireSameAgent(ctx, earlier)
	}
	return uuid.NullUUID{UUID: earlier.ID, Valid: true}, err
}

// requireSameAgent covers the part of a profile that says what is under test, which the policy hash leaves out.
func (c *creation) requireSameAgent(ctx context.Context, earlier catalog.Run) error {
	p, err := Open(ctx, c.catalog, c.storage, earlier)
	if err == nil && !bytes.Equal(p.Profile.Agent, c.Profile.Agent) {
		return fault.Invalid.Errorf("run %s cannot be reused: its profile has another agent", earlier.ID).
			WithHint("leave --reuse out, so that this agent answers every case")
	}
	return err
}

// reuse gives each admitted chunk the scored results that the earlier run has for its cases.
func (p *Plan) reuse(ctx context.Context, storage *blob.Storage, lease *catalog.Lease) error {
	earlier, err := p.catalog.Run(ctx, p.Run.Reuse.UUID)
	if err != nil || earlier.Manifest == nil {
		return err
	}
	from, err := Open(ctx, p.catalog, storage, earlier)
	if err != nil {
		return err
	}
	m, err := newMatcher()
	if err != nil {
		return err
	}
	defer m.close()
	if err := m.match(ctx, from, p); err != nil {
		return err
	}
	next, stop := iter.Pull(m.matches.Sorted())
	defer stop()
	task := observe.Start(ctx, "reusing", int64(p.Run.CaseCount), 0)
	defer task.Done()
	c := &carrier{plan: p, lease: lease, assigner: newAssigner(p.Profile)}
	return p.Scan(ctx, p.dataset.All(), func(ordinal int, one *dataset.Case) error {
		found, _ := next()
		results, err := m.results(found)
		if err != nil {
			return err
		}
		task.Add(1, 0)
		return c.add(ctx, ordinal, one, results)
	})
}

// carrier fills one chunk's sheet at a time, and commits several together.
type carrier struct {
	plan     *Plan
	lease    *catalog.Lease
	assigner *assigner
	sheet    *result.Sheet

	sealed  []Sealed
	carried []catalog.Carried
	size    int
}

const (
	carryChunks = 64
	carryBytes  = 8 << 20
)

func (c *carrier) add(ctx context.Context, ordinal int, one *dataset.Case, results []result.Result) error {
	run := &c.plan.Run
	if ordinal%run.ChunkSize == 0 {
		c.sheet = result.NewSheet(c.plan.Profile.Scorecard, run.ChunkSize)
	}
	assignment, err := c.assigner.assign(ordinal, one)
	if err != nil {
		return err
	}
	c.sheet.Add(keyOf(ordinal, one), assignment)
	for _, r := range results {
		if err := c.sheet.Keep(one.ID, r); err != nil {
			return fault.Failed.Errorf("reuse case %s: %w", one.ID, err)
		}
	}
	last := ordinal+1 == run.CaseCount
	if last || (ordinal+1)%run.ChunkSize == 0 {
		c.seal(ordinal / run.ChunkSize)
	}
	if len(c.carried) > 0 && (last || len(c.carried) == carryChunks || c.size > carryBytes) {
		return c.commit(ctx)
	}
	return nil
}

func (c *carrier) seal(index int) {
	if sealed := c.plan.Seal(c.plan.Run.Layout().Place(index), c.sheet); len(sealed.Record.Cases) > 0 {
		c.sealed, c.size = append(c.sealed, sealed), c.size+sealed.Size()
		c.carried = append(c.carried, catalog.Carried{Index: index, Record: sealed.Record, Complete: c.sheet.Unanswered() == 0})
	}
}

func (c *carrier) commit(ctx context.Context) error {
	sealed, carried := c.sealed, c.carried
	c.sealed, c.carried, c.size = nil, nil, 0
	if err := c.plan.StoreOutputs(ctx, sealed...); err != nil {
		return err
	}
	return c.lease.Carry(ctx, c.plan.Run, carried)
}
