package catalog

import (
	"context"

	"github.com/google/uuid"

	"bobr/lib/blob/ref"
	"bobr/lib/cases/run/planformat"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// RunStatus is a step in the life of a run. The last three are final.
type RunStatus string

// The statuses of a run. A completed run has finished; it need not have passed.
const (
	RunCreating  RunStatus = "creating"
	RunPending   RunStatus = "pending"
	RunRunning   RunStatus = "running"
	RunCompleted RunStatus = "completed"
	RunCancelled RunStatus = "cancelled"
	RunFailed    RunStatus = "failed"
)

// Active reports whether workers may claim the run's chunks.
func (s RunStatus) Active() bool { return s == RunPending || s == RunRunning }

// Ended reports whether the status is final.
func (s RunStatus) Ended() bool { return s != RunCreating && !s.Active() }

// Run is the state of one run and its plan.
type Run struct {
	ID         uuid.UUID          `json:"run_id"`
	Name       *string            `json:"name"`
	Status     RunStatus          `json:"status"`
	GateStatus profile.GateStatus `json:"gate_status"`
	ChunkCount int                `json:"chunk_count"`
	ChunkSize  int                `json:"chunk_size"`
	Repeat     int                `json:"repeat"`
	Dataset    uuid.UUID          `json:"dataset"` // its catalog id
	Content
	planformat.Hashes
	Meta     map[string]string `json:"meta"`
	Reuse    uuid.NullUUID     `json:"reuse"`
	Request  string            `json:"-"`        // a digest of all that its creator asked for
	Manifest *ref.Ref          `json:"manifest"` // set exactly when the plan is ready

	OutputsFrom uuid.NullUUID       `json:"outputs_from"`
	Evaluator   *result.Fingerprint `json:"evaluator"` // nil until a worker that has one stores results

	ExecutionRequested bool    `json:"execution_requested"`
	ChunkCursor        int     `json:"chunk_cursor"`
	AdmissionCursor    int     `json:"admission_cursor"`
	LastError          *string `json:"last_error"`
	Creation
	EndedAt      Time `json:"ended_at"`
	LeasedUntil  Time `json:"leased_until"`
	CleanupAfter Time `json:"cleanup_after"`
	CleanedAt    Time `json:"cleaned_at"`
}

// Layout says which cases lie in which of the run's chunks.
func (r *Run) Layout() planformat.Layout {
	return planformat.Layout{Run: r.ID, Cases: r.CaseCount, ChunkSize: r.ChunkSize}
}

const selectRuns = `SELECT r.id, r.name, r.status, r.gate_status, r.chunk_size, p.catalog_id,
	r.identity, p.storage_alias, p.binding_hash, p.limits, r.profile_hash, r.aggregation_policy_hash, r.execution_plan_hash,
	r.meta, r.reuse_run_id, r.request_hash, p.manifest, p.execution_requested, p.chunk_cursor, p.admission_cursor,
	r.last_error, r.created_at, r.created_by, r.ended_at, p.leased_until, p.cleanup_after, p.cleaned_at, r.repeat_count, r.outputs_run_id, r.evaluator
	FROM runs r JOIN run_plans p ON p.run_id = r.id `

func (r *Run) columns() []any {
	return []any{
		&r.ID, &r.Name, &r.Status, &r.GateStatus, &r.ChunkSize, &r.Dataset,
		asJSON(&r.Identity), &r.Alias, &r.Binding, asJSON(&r.Limits), &r.Profile, &r.Policy, &r.ExecutionPlan,
		asJSON(&r.Meta), &r.Reuse, &r.Request, asJSON(&r.Manifest), &r.ExecutionRequested, &r.ChunkCursor, &r.AdmissionCursor,
		&r.LastError, &r.CreatedAt, &r.CreatedBy, &r.EndedAt, &r.LeasedUntil, &r.CleanupAfter, &r.CleanedAt, &r.Repeat, &r.OutputsFrom, asJSON(&r.Evaluator),
	}
}

func (t *tx) runs(rest string, args ...any) ([]Run, error) {
	runs, err := collect(t, (*Run).columns, selectRuns+rest, args...)
	if err != nil {
		return nil, err
	}
	for i := range runs {
		runs[i].ChunkCount = runs[i].Layout().Chunks()
	}
	return runs, nil
}

func (t *tx) run(id uuid.UUID) (Run, error) { return t.firstRun(id.String(), `WHERE r.id = $1`) }

func (t *tx) firstRun(key, rest string) (Run, error) {
	var found []Run
	if isText(key) {
		var err error
		if found, err = t.runs(rest, key); err != nil {
			return Run{}, err
		}
	}
	if len(found) == 0 {
		return Run{}, fault.Missing.Errorf("catalog %s has no run %q", t.c, key).WithHint("bobr-runplan list shows the runs; give an id or a name")
	}
	return found[0], nil
}

// Run returns the state of a run.
func (c *Catalog) Run(ctx context.Context, id uuid.UUID) (Run, error) {
	return c.FindRun(ctx, id.String())
}

// FindRun returns the run with that id, or the latest with that name.
func (c *Catalog) FindRun(ctx context.Context, idOrName string) (run Run, err error) {
	err = c.read(ctx, "read run", func(tx *tx) error {
		if id, notID := uuid.Parse(idOrName); notID == nil {
			run, err = tx.run(id)
		} else {
			run, err = tx.firstRun(idOrName, `WHERE r.name = $1 ORDER BY r.created_at DESC, r.id DESC LIMIT 1`)
		}
		return err
	})
	return run, err
}

// CheckRunName refuses what FindRun could not find again.
func CheckRunName(name string) error {
	if _, notID := uuid.Parse(name); notID == nil || len(name) > maxNameBytes || !isText(name) {
		return fault.Invalid.Errorf("a run's name is up to %d bytes of UTF-8, and not a UUID", maxNameBytes)
	}
	return nil
}

// UnfinishedRuns lists, oldest first, some runs of that request that are still
// being created; with active set, those that are being worked come before them.
func (c *Catalog) UnfinishedRuns(ctx context.Context, request string, active bool) (runs []Run, err error) {
	err = c.read(ctx, "find unfinished runs", func(tx *tx) error {
		runs, err = tx.unfinishedRuns(request, active)
		return err
	})
	return runs, err
}

func (t *tx) unfinishedRuns(request string, active bool) ([]Run, error) {
	statuses := `'creating'`
	if active {
		statuses += `, 'pending', 'running'`
	}
	return t.runs(`WHERE r.request_hash = $1 AND r.status IN (`+statuses+`)
		ORDER BY r.status DESC, r.created_at, r.id LIMIT 64`, request)
}

// Runs calls visit for each run, oldest first. It holds nothing open during visit.
func (c *Catalog) Runs(ctx context.Context, visit func(Run) error) error {
	return paged(ctx, c, "list runs", visit, func(tx *tx, last *Run) ([]Run, error) {
		if last == nil {
			last = &Run{}
		}
		return tx.runs(`WHERE (r.created_at, r.id) > ($1, $2) ORDER BY r.created_at, r.id LIMIT 1000`, int64(last.CreatedAt), last.ID)
	})
}

// paged visits rows a page at a time, until a page is empty. Next reads the page after last, which starts as nil.
func paged[T any](ctx context.Context, c *Catalog, op string, visit func(T) error, next func(tx *tx, last *T) ([]T, error)) error {
	for last := (*T)(nil); ; {
		var page []T
		err := c.read(ctx, op, func(tx *tx) (err error) {
			page, err = next(tx, last)
			return err
		})
		if err != nil || len(page) == 0 {
			return err
		}
		for _, item := range page {
			if err := visit(item); err != nil {
				return err
			}
		}
		last = &page[len(page)-1]
	}
}
