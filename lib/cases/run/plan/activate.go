package plan

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"bobr/lib/blob"
	"bobr/lib/blob/ref"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/datasetformat"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/fault"
)

// Activate opens a run that was only prepared to workers. A run that is open already is returned as it is.
func Activate(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run) (catalog.Run, error) {
	if run.Status != catalog.RunCreating {
		return asCreated(ctx, c, run)
	}
	if run.Importing() {
		return run, fault.Conflict.Errorf("the import of run %s is not finished", run.ID).WithHint("run its import command again")
	}
	if run.Manifest == nil {
		return run, notReady(run)
	}
	run.ExecutionRequested = true
	lease, run, err := c.ClaimRun(ctx, run)
	if err != nil {
		return run, err
	}
	defer lease.Release(ctx)
	defer KeepAlive(ctx, renewal, lease.Renew)()
	return activate(ctx, c, storage, lease, run)
}

func activate(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, lease *catalog.Lease, run catalog.Run) (catalog.Run, error) {
	p, counts, err := openAndAdmit(ctx, c, storage, lease, run)
	if err != nil {
		return run, failIfDamaged(ctx, lease, err)
	}
	if run.OutputsFrom.Valid {
		if err := p.give(ctx, storage, lease); err != nil {
			return run, err
		}
	}
	if run.Reuse.Valid {
		if err := p.reuse(ctx, storage, lease); err != nil {
			return run, err
		}
	}
	if run, err = lease.Activate(ctx, p.fold(), counts); err != nil || !run.Reuse.Valid {
		return run, failIfDamaged(ctx, lease, err)
	}
	return c.CompleteRun(ctx, run.ID)
}

// openAndAdmit trusts only what it reads back from storage, as a worker will. It returns each shard's gate counts too.
func openAndAdmit(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, lease *catalog.Lease, run catalog.Run) (*Plan, [][]int64, error) {
	p, err := Open(ctx, c, storage, run)
	if err != nil {
		return nil, nil, err
	}
	counts, err := p.gateCounts(ctx)
	if err != nil {
		return nil, nil, err
	}
	return p, counts, p.admit(ctx, lease)
}

// fold returns the planned totals of each shard.
func (p *Plan) fold() planformat.Fold {
	planned := make(planformat.Fold, len(p.manifest.Shards))
	for i, shard := range p.manifest.Shards {
		planned[i] = shard.Totals
	}
	return planned
}

// failIfDamaged ends a run that no retry could activate, so that the next creation starts afresh.
func failIfDamaged(ctx context.Context, lease *catalog.Lease, err error) error {
	if errors.Is(err, fault.Corrupt) || errors.Is(err, fault.Missing) {
		return fail(ctx, lease, err)
	}
	return err
}

func fail(ctx context.Context, lease *catalog.Lease, cause error) error {
	if lease.FailRun(ctx, cause) != nil {
		return cause
	}
	return fault.KindOf(cause).Errorf("%w", cause).WithHint("the run has failed; create another")
}

// gateCounts reads every shard's gate chain.
func (p *Plan) gateCounts(ctx context.Context) ([][]int64, error) {
	counts := make([][]int64, len(p.manifest.Shards))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(p.owner.Concurrency())
	read := func(reference ref.Ref) (*ref.Verified, error) { return p.owner.Read(ctx, reference, p.Run.Limits) }
	for i, shard := range p.manifest.Shards {
		group.Go(func() (err error) {
			counts[i], err = p.manifest.GateCounts(shard, p.Profile.Scorecard.Gates, p.Run.Limits, read)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if id := idleGate(p.Profile, counts); id != "" {
		return nil, fault.Corrupt.Errorf("its plan gives gate %q no case", id)
	}
	return counts, nil
}

// admit validates every chunk page, and inserts the chunks that are not yet in the catalog.
func (p *Plan) admit(ctx context.Context, lease *catalog.Lease) error {
	var places []planformat.Place
	return p.index.Walk(ctx, datasetformat.Range{End: p.Run.ChunkCount}, func(entry datasetformat.Entry) error {
		page, err := p.readPage(ctx, entry)
		if err != nil {
			return err
		}
		for _, chunk := range page.Chunks {
			if chunk.Index < p.Run.AdmissionCursor {
				continue
			}
			places = append(places, chunk.Place)
			if len(places) == catalog.AdmitLimit || chunk.Index == p.Run.ChunkCount-1 {
				if err := lease.Admit(ctx, places); err != nil {
					return err
				}
				places = places[:0]
			}
		}
		return nil
	})
}
