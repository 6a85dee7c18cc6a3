package work

import (
	"context"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/evaluator"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// Lease is a chunk with the token by which its worker takes the next steps.
type Lease struct {
	Token catalog.Token `json:"lease_token"`
	catalog.Chunk
}

// Claim leases the lowest chunk that is free. While other workers hold all that
// are left it fails with fault.Busy, or waits; once the run has ended, with fault.Failed.
func Claim(ctx context.Context, c *catalog.Catalog, run catalog.Run, terms catalog.Terms, wait bool) (Lease, error) {
	if err := requireActivated(run); err != nil {
		return Lease{}, err
	}
	worker := c.Worker(run, terms)
	for poll := newPoll(); ; {
		claimed, err := worker.Claim(ctx, 1, catalog.FromAnyone)
		if err != nil {
			return Lease{}, err
		}
		if len(claimed) > 0 {
			return Lease{claimed[0].Token(), claimed[0]}, nil
		}
		switch run, err = c.CompleteRun(ctx, run.ID); {
		case err != nil:
		case run.Status.Ended():
			err = fault.Failed.Errorf("run %s is %s, so it has no chunk left", run.ID, run.Status).WithHint("see bobr-runplan report %s", run.ID)
		case !wait:
			err = fault.Busy.Errorf("run %s: other workers hold all the chunks that are left", run.ID).WithHint("try again later, or add --wait")
		default:
			err = poll.Wait(ctx, nil)
		}
		if err != nil {
			return Lease{}, err
		}
	}
}

func requireActivated(run catalog.Run) error {
	switch {
	case run.Status != catalog.RunCreating:
		return nil
	case run.ExecutionRequested || run.Manifest == nil:
		return fault.Busy.Errorf("run %s is still being created", run.ID).WithHint("wait for its create command, or run that again if it was interrupted")
	}
	return fault.Conflict.Errorf("run %s was only prepared", run.ID).WithHint("open it to workers with bobr-runplan activate %s", run.ID)
}

// Held is a chunk whose token has been checked, for the steps that follow a claim.
type Held struct {
	catalog *catalog.Catalog
	run     catalog.Run
	chunk   catalog.Chunk
}

// Hold requires that the token holds a live lease, or has settled its chunk.
func Hold(ctx context.Context, c *catalog.Catalog, token catalog.Token) (*Held, error) {
	run, err := c.Run(ctx, token.Run)
	if err != nil {
		return nil, err
	}
	chunk, err := c.ChunkOf(ctx, token)
	return &Held{c, run, chunk}, err
}

func (h *Held) read(ctx context.Context, storage *blob.Storage) (*plan.Plan, *plan.Chunk, error) {
	p, err := plan.Open(ctx, h.catalog, storage, h.run)
	if err != nil {
		return nil, nil, err
	}
	chunk, err := readChunk(ctx, h.catalog, p, h.chunk)
	return p, chunk, err
}

// readChunk returns a claimed chunk's verified cases, with the results that the catalog has of them.
func readChunk(ctx context.Context, c *catalog.Catalog, p *plan.Plan, claimed catalog.Chunk) (*plan.Chunk, error) {
	chunk, err := p.Read(ctx, claimed.Place)
	if err != nil {
		return nil, err
	}
	if err := chunk.ReadGiven(ctx, claimed.Given); err != nil || !claimed.Drafted {
		return chunk, err
	}
	draft, err := c.Draft(ctx, claimed)
	if err != nil {
		return nil, err
	}
	return chunk, chunk.Restore(draft)
}

// Admit refuses a stepwise worker that is not the run's evaluator. Name is what it declares itself as, or "".
// Nothing is known of a worker without one, so only a run whose evaluator has a name can refuse it.
func Admit(run catalog.Run, name string) (*result.Fingerprint, error) {
	if name == "" {
		if run.Evaluator == nil || run.Evaluator.Name == "" {
			return nil, nil
		}
		return nil, run.Accepts(&result.Fingerprint{})
	}
	identity, err := evaluator.Declare(name)
	if err != nil {
		return nil, err
	}
	return &identity.Fingerprint, run.Accepts(&identity.Fingerprint)
}

// Cases writes a line for each case that needs a result, once all of them are verified.
func (h *Held) Cases(ctx context.Context, storage *blob.Storage, write func(line []byte) error) error {
	if !h.leased() {
		return fault.Conflict.Errorf("chunk %d of run %s is %s already", h.chunk.Index, h.run.ID, h.chunk.Status)
	}
	_, chunk, err := h.read(ctx, storage)
	if err != nil {
		return err
	}
	var questions []plan.Question
	for _, sample := range chunk.Sheet.Unanswered() {
		questions = append(questions, plan.Question{Sample: sample, Bindings: chunk.Sheet.Wanted(sample)})
	}
	return chunk.Ask(ctx, questions, write)
}

// Heartbeat extends the lease.
func (h *Held) Heartbeat(ctx context.Context) (Lease, error) {
	answers, err := h.catalog.Worker(h.run, catalog.Terms{}).Heartbeat(ctx, []catalog.Token{h.chunk.Token()})
	if err != nil {
		return Lease{}, err
	}
	return Lease{h.chunk.Token(), answers[0].Chunk}, answers[0].Refusal
}

// Settled is a chunk that its worker no longer holds.
type Settled struct {
	catalog.Chunk
	RunStatus catalog.RunStatus `json:"run_status"`
}

// Fail settles the chunk without results, for good.
func (h *Held) Fail(ctx context.Context) (Settled, error) {
	return h.end(ctx, catalog.Terms{}, catalog.Ending{Status: catalog.ChunkFailed})
}

// Release returns the chunk for another try. After a failure that costs it a recovery.
func (h *Held) Release(ctx context.Context, terms catalog.Terms, failed bool) (Settled, error) {
	ending := catalog.Ending{Status: catalog.ChunkPending}
	if failed {
		ending.Recoveries = 1
	}
	return h.end(ctx, terms, ending)
}

func (h *Held) end(ctx context.Context, terms catalog.Terms, ending catalog.Ending) (Settled, error) {
	ending.Token = h.chunk.Token()
	answers, err := h.catalog.Worker(h.run, terms).Settle(ctx, []catalog.Ending{ending})
	if err != nil {
		return Settled{}, err
	}
	if answers[0].Refusal != nil {
		return Settled{}, answers[0].Refusal
	}
	run, err := h.catalog.CompleteRun(ctx, h.run.ID)
	return Settled{answers[0].Chunk, run.Status}, err
}
