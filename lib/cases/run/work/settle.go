package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/observe"
)

// A commit takes the chunks that end within settleTime of each other.
const (
	settleTime   = 50 * time.Millisecond
	settleChunks = 64
	settleBytes  = 16 << 20 // of results that wait for a commit; beyond it, runners wait
)

// handIn queues a chunk for settlement or release, with any results that it gained.
func (w *worker) handIn(closing context.Context, j *job, v verdict) {
	j.ending = catalog.Ending{Token: j.Token(), Status: catalog.ChunkPending, Recoveries: v.recoveries}
	if v.complete {
		j.ending.Status = catalog.ChunkCompleted
	}
	if v.complete || v.answers > 0 {
		j.sealed = w.plan.Seal(j.Place, j.cases.Sheet)
		j.ending.Record = j.sealed.Record
	}
	j.cases = nil
	// Every chunk that holds its share is on its way to the settler, which always gives it back.
	share := j.share()
	_ = w.unsettled.Acquire(context.WithoutCancel(closing), share)
	w.update(func() { w.working, w.moved = w.working-1, time.Now() })
	w.ended <- j
	if share == settleBytes { // it may hold far more, so the next chunk's results must not pile up beside it
		_ = w.unsettled.Acquire(context.WithoutCancel(closing), 1)
		w.unsettled.Release(1)
	}
}

func (j *job) share() int64 { return min(int64(j.sealed.Size()), settleBytes) }

// settle commits ended chunks until there are no more.
func (w *worker) settle(ctx context.Context) {
	for first := range w.ended {
		batch := w.gather(first)
		if err := w.commit(ctx, batch); err != nil {
			// The error itself may never be shown: an interrupt that came first takes its place.
			if slices.ContainsFunc(batch, func(j *job) bool { return j.sealed.Record != nil }) {
				observe.Warnf(ctx, "results could not be stored, so their cases will be sent again: %v", err)
			}
			w.stop(fmt.Errorf("run %s: %w", w.plan.Run.ID, err))
		}
		for _, j := range batch {
			j.cancel(nil)
			share := j.share()
			j.sealed = plan.Sealed{}
			w.unsettled.Release(share)
			w.update(func() { delete(w.jobs, j) })
		}
	}
}

// gather waits a moment for more chunks, unless none is coming.
func (w *worker) gather(first *job) []*job {
	batch, size := []*job{first}, first.share()
	timer := time.NewTimer(settleTime)
	defer timer.Stop()
	for len(batch) < settleChunks && size < settleBytes/2 {
		if w.held() == len(batch) {
			break
		}
		select {
		case j, more := <-w.ended:
			if !more {
				return batch
			}
			batch, size = append(batch, j), size+j.share()
		case <-timer.C:
			return batch
		}
	}
	return batch
}

func (w *worker) commit(ctx context.Context, batch []*job) error {
	endings, sealed := make([]catalog.Ending, len(batch)), make([]plan.Sealed, len(batch))
	for i, j := range batch {
		endings[i], sealed[i] = j.ending, j.sealed
	}
	unstored := w.patiently(ctx, func() error { return w.plan.StoreOutputs(ctx, sealed...) })
	if errors.Is(unstored, catalog.ErrClosed) {
		return nil
	}
	for i, e := range endings {
		if unstored != nil && e.Record != nil && e.Record.Outputs != nil {
			endings[i] = catalog.Ending{Token: e.Token, Status: catalog.ChunkPending}
		}
	}
	var answers []catalog.Answer
	err := w.patiently(ctx, func() (err error) {
		answers, err = w.leases.Settle(ctx, endings)
		return err
	})
	if err != nil {
		return err
	}
	for i, answer := range answers {
		w.count(ctx, endings[i], answer)
	}
	return unstored
}

func (w *worker) count(ctx context.Context, e catalog.Ending, answer catalog.Answer) {
	switch {
	case answer.Refusal != nil && e.Record != nil && answer.Status != catalog.ChunkCancelled:
		observe.Warnf(ctx, "results came too late: %v", answer.Refusal)
	case answer.Refusal != nil, answer.Status == catalog.ChunkPending:
	case e.Status == catalog.ChunkPending:
		observe.Warnf(ctx, "chunk %d is given up after %d recoveries: its unanswered cases are missing", answer.Index, answer.Recoveries)
		w.givenUp.Add(1)
		fallthrough
	default:
		w.settled.Add(1)
		w.task.Add(int64(answer.Range().Len()), 0)
	}
}
