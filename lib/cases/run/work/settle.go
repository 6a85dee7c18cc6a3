package work

import (
	"cmp"
	"context"
	"io"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

// Results are what a stepwise worker settles a chunk with.
type Results struct {
	Lines      io.Reader
	Name       string // of their file, for messages
	Evaluator  string // the name that their evaluator declares, or ""
	AllowEmpty bool
}

// Settle completes the chunk. One bad line refuses them all and leaves the lease with its holder, who can correct
// it. Heartbeats are sent meanwhile, since the lines may come from an evaluator that is still at work.
func (h *Held) Settle(ctx context.Context, storage *blob.Storage, results Results) (Settled, error) {
	declared, err := Admit(h.run, results.Evaluator)
	if err != nil {
		return Settled{}, err
	}
	if h.leased() {
		defer plan.KeepAlive(ctx, beatInterval(h.chunk.Term()), func(ctx context.Context) error {
			_, err := h.Heartbeat(ctx)
			return err
		})()
	}
	p, chunk, err := h.read(ctx, storage)
	if err != nil {
		return Settled{}, err
	}
	if err := h.enter(ctx, p, chunk, results); err != nil {
		return Settled{}, err
	}
	if declared != nil && h.leased() {
		if _, err := h.catalog.RecordEvaluator(ctx, h.run.ID, declared, nil); err != nil {
			return Settled{}, err
		}
	} else if declared == nil && h.run.Evaluator != nil {
		observe.Warnf(ctx, "run %s also holds the results of a command that work ran; give --evaluator NAME if this is the same one", h.run.ID)
	}
	record, err := h.store(ctx, p, chunk)
	if err != nil {
		return Settled{}, err
	}
	return h.end(ctx, catalog.Terms{}, catalog.Ending{Status: catalog.ChunkCompleted, Record: record})
}

// leased is false if the token has settled the chunk already, and nothing more is to be written.
func (h *Held) leased() bool { return h.chunk.Status == catalog.ChunkLeased }

func (h *Held) store(ctx context.Context, p *plan.Plan, chunk *plan.Chunk) (*result.Record, error) {
	sealed := p.Seal(chunk.Place, chunk.Sheet)
	if !h.leased() {
		return sealed.Record, nil
	}
	return sealed.Record, p.StoreOutputs(ctx, sealed)
}

// enter fills the chunk's sheet. Large outputs go to storage on the way, so that they do not pile up in memory.
func (h *Held) enter(ctx context.Context, p *plan.Plan, chunk *plan.Chunk, results Results) error {
	var (
		round    result.Round
		refused  refusals
		warnings warnings
		answers  int
		storeErr error
	)
	for sample := range chunk.Sheet.Samples {
		round.Ask(chunk.Sheet, sample)
	}
	err := result.ReadReplies(readerFunc(func(buffer []byte) (int, error) {
		if chunk.Sheet.OutputBytes() >= result.PartBytes {
			if _, storeErr = h.store(ctx, p, chunk); storeErr != nil {
				return 0, storeErr
			}
		}
		return results.Lines.Read(buffer)
	}), func(line int, reply *result.Reply) bool {
		if reply.Stop != nil {
			reply.Fault = stopError(reply.Stop)
		}
		entered := round.Enter(reply)
		warnings.dropped(ctx, reply.Dropped)
		warnings.unscorable(ctx, reply, entered)
		if entered.Fault != nil {
			refused.add(line, entered.Fault)
		}
		answers += entered.Opened
		return entered.Opened > 0
	})
	switch {
	case storeErr != nil || err != nil:
		return cmp.Or(storeErr, err)
	case refused.count > 0:
		return fault.Invalid.Errorf("chunk %d of run %s is not settled: %s, %w", h.chunk.Index, h.run.ID, results.Name, &refused).
			WithHint("correct the results and settle again; the lease is unchanged")
	case answers == 0 && !results.AllowEmpty && len(chunk.Sheet.Unanswered()) > 0:
		return fault.Invalid.Errorf("chunk %d of run %s is not settled: %s has no results", h.chunk.Index, h.run.ID, results.Name).
			WithHint("look for a failure earlier in the pipe, or pass --allow-empty to leave every case missing")
	}
	return nil
}
