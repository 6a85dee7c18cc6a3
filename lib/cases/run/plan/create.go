package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/stored"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// creation is one call of Create.
type creation struct {
	Request
	catalog *catalog.Catalog
	storage *blob.Storage
	owner   *blob.Owner
	want    catalog.Run
	survey  *survey
}

// Create publishes a run's plan and, unless asked only to prepare, activates it.
// After any failure that is temporary, the same request finishes the same run.
func Create(ctx context.Context, cat *catalog.Catalog, storage *blob.Storage, request Request) (run catalog.Run, err error) {
	c := &creation{Request: request, catalog: cat, storage: storage}
	if c.want, err = request.run(); err != nil {
		return run, err
	}
	if c.owner, err = storage.Bound(ctx, c.want.Alias, c.want.Binding); err != nil {
		return run, err
	}
	for _, warning := range c.Profile.Warnings {
		observe.Warnf(ctx, "%s", warning)
	}
	defer func() { c.survey.close() }()
	var lease *catalog.Lease
	err = publish.Wait(ctx, c.Wait, func() (err error) {
		lease, run, err = c.acquire(ctx)
		return err
	})
	if err != nil {
		return run, err
	}
	if lease == nil {
		return asCreated(ctx, cat, run)
	}
	defer lease.Release(ctx)
	defer KeepAlive(ctx, renewal, lease.Renew)()
	if run, err = c.finish(ctx, lease, run); err != nil {
		return run, fmt.Errorf("%s: %w", lease, err)
	}
	return run, nil
}

// asCreated answers for a run that needs no more creating.
func asCreated(ctx context.Context, c *catalog.Catalog, run catalog.Run) (catalog.Run, error) {
	if run.Status == catalog.RunCancelled || run.Status == catalog.RunFailed {
		return run, fault.Conflict.Errorf("run %s is %s, and cannot be reopened", run.ID, run.Status).
			WithHint("create another; with --reuse %s it keeps this one's results", run.ID)
	}
	return c.CompleteRun(ctx, run.ID)
}

func (c *creation) finish(ctx context.Context, lease *catalog.Lease, run catalog.Run) (catalog.Run, error) {
	if run.Manifest == nil {
		if err := c.prepare(ctx, lease, &run); errors.Is(err, publish.ErrDamaged) {
			return run, fail(ctx, lease, err)
		} else if err != nil {
			return run, err
		}
	}
	if !run.ExecutionRequested {
		run.LeasedUntil = 0 // about to be released
		return run, nil
	}
	return activate(ctx, c.catalog, c.storage, lease, run)
}

// acquire finds or begins the run. There is no lease if it needs no more creating.
func (c *creation) acquire(ctx context.Context) (*catalog.Lease, catalog.Run, error) {
	if c.RunID.Valid {
		return c.acquireByID(ctx, c.RunID.UUID)
	}
	unfinished, err := c.catalog.UnfinishedRuns(ctx, c.want.Request, c.Continue)
	if err != nil {
		return nil, catalog.Run{}, err
	}
	var foreign catalog.Run // the latest that would be continued, but for its evaluator
	for _, candidate := range unfinished {
		if c.changeFrom(candidate) != "" {
			foreign = candidate
			continue
		}
		if c.PrepareOnly && candidate.ExecutionRequested {
			continue
		}
		lease, run, err := c.resume(ctx, candidate)
		held, isHeld := errors.AsType[*catalog.Held](err)
		switch {
		case errors.Is(err, catalog.ErrClosed) && c.Continue:
			return c.acquire(ctx)
		case errors.Is(err, catalog.ErrClosed), isHeld && held.Present && !c.Continue:
			continue // another process's run, which that process sees through
		case err == nil:
			observe.Infof(ctx, "continuing run %s", run.ID)
		}
		return lease, run, err
	}
	c.passesOver(ctx, foreign, "continued")
	lease, run, err := c.begin(ctx, uuid.Must(uuid.NewV7()), unfinished)
	if errors.Is(err, catalog.ErrBegun) {
		return c.acquire(ctx)
	}
	return lease, run, err
}

func (c *creation) acquireByID(ctx context.Context, id uuid.UUID) (lease *catalog.Lease, run catalog.Run, err error) {
	if run, err = c.catalog.Run(ctx, id); errors.Is(err, fault.Missing) {
		lease, run, err = c.begin(ctx, id, nil)
	} else if err == nil {
		lease, run, err = c.resume(ctx, run)
	}
	if errors.Is(err, catalog.ErrClosed) { // it was activated or ended meanwhile
		run, err = c.catalog.Run(ctx, id)
	}
	return lease, run, err
}

func (c *creation) resume(ctx context.Context, run catalog.Run) (*catalog.Lease, catalog.Run, error) {
	if err := run.Require(c.want); err != nil || run.Status != catalog.RunCreating {
		return nil, run, err
	}
	c.want.ID = run.ID
	return c.catalog.ClaimRun(ctx, c.want)
}

// begin makes every check that could refuse the request before it writes anything.
// Of several processes that would continue each other's run, only one begins; the rest get catalog.ErrBegun.
func (c *creation) begin(ctx context.Context, id uuid.UUID, passedOver []catalog.Run) (lease *catalog.Lease, run catalog.Run, err error) {
	if c.OutputsFrom != "" {
		if c.want.OutputsFrom, err = c.findSource(ctx); err != nil {
			return nil, run, err
		}
	}
	if c.Reuse != "" {
		if c.want.Reuse, err = c.findReusable(ctx); err != nil {
			return nil, run, err
		}
	}
	if err := c.takeSurvey(ctx); err != nil {
		return nil, run, err
	}
	c.want.ID = id
	if c.Continue && !c.RunID.Valid {
		lease, run, err = c.catalog.ClaimSoleRun(ctx, c.want, c.Profile.Scorecard, passedOver)
	} else {
		lease, run, err = c.catalog.ClaimNewRun(ctx, c.want, c.Profile.Scorecard)
	}
	if errors.Is(err, fault.Transient) || errors.Is(err, fault.Timeout) {
		err = fmt.Errorf("run %s: %w", id, err)
	}
	return lease, run, err
}

func (c *creation) takeSurvey(ctx context.Context) error {
	if c.survey != nil {
		return nil
	}
	dataset, err := stored.Open(ctx, c.storage, c.Dataset)
	if err == nil {
		c.survey, err = takeSurvey(ctx, dataset, c.Profile, c.want.Layout())
	}
	return err
}
