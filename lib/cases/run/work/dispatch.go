package work

import (
	"context"
	"time"

	"bobr/lib/cases/catalog"
)

// patience is how long a chunk that was claimed ahead may wait for a runner.
const patience = time.Second

// dispatch keeps the runners supplied until the run ends.
func (w *worker) dispatch(ctx, closing context.Context) (run catalog.Run, err error) {
	poll, counted := newPoll(), time.Time{}
	for ctx.Err() == nil {
		if time.Since(counted) > 5*time.Second {
			w.countProgress(ctx)
			counted = time.Now()
		}
		if !w.await(ctx, patience, func() bool { return w.room() > 0 || w.broken(probationChunks) }) {
			w.unclaimIfStalled(closing)
			continue
		}
		if w.broken(probationChunks) {
			return run, errBroken
		}
		claimed, err := w.claim(ctx, max(1, w.room()))
		if err != nil {
			return run, err
		}
		if claimed > 0 {
			poll.Reset()
			continue
		}
		err = w.patiently(ctx, func() (err error) {
			run, err = w.catalog.CompleteRun(ctx, w.plan.Run.ID)
			return err
		})
		if err != nil || run.Status.Ended() {
			return run, err
		}
		if w.broken(1) {
			return run, errBroken
		}
		// Nothing is free. That changes when our own chunks end, or unseen when another worker's do.
		before := w.held()
		w.await(ctx, poll.Next(nil), func() bool { return before > 0 && w.held() == 0 || w.broken(1) })
		w.unclaimIfStalled(closing)
	}
	return run, ctx.Err()
}

// await reports whether the holdings met a condition in time.
func (w *worker) await(ctx context.Context, limit time.Duration, met func() bool) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for !met() {
		select {
		case <-w.changed:
		case <-timer.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// claim queues up to count chunks, and starts to read them.
func (w *worker) claim(ctx context.Context, count int) (int, error) {
	var claimed []catalog.Chunk
	err := w.patiently(ctx, func() (err error) {
		// An interrupt must not cut the claim short, or its chunks might stay leased to nobody.
		claimed, err = w.leases.Claim(context.WithoutCancel(ctx), count, w.takeOver())
		return err
	})
	for _, chunk := range claimed {
		j := &job{Chunk: chunk, read: make(chan struct{})}
		j.ctx, j.cancel = context.WithCancelCause(ctx)
		w.update(func() { w.jobs[j], w.working, w.moved = true, w.working+1, time.Now() })
		go func() {
			defer close(j.read)
			j.readErr = w.patiently(j.ctx, func() (err error) {
				started := time.Now()
				j.cases, err = read(j.ctx, w.catalog, w.plan, j.Chunk)
				j.readTime = time.Since(started)
				return err
			})
		}()
		w.queue <- j
	}
	return len(claimed), err
}

func (w *worker) takeOver() catalog.TakeOver {
	// An outage kept other workers from their heartbeats too, so they get time to catch up.
	if w.sinceOutage() < 2*beatInterval(w.Terms.Lease) {
		return catalog.FromNobody
	}
	if w.held() > 0 {
		return catalog.FromOthers
	}
	return catalog.FromAnyone
}

// unclaimIfStalled gives back the chunks that were claimed ahead of commands which have turned slow.
func (w *worker) unclaimIfStalled(closing context.Context) {
	if !w.stalled() {
		return
	}
	for {
		select {
		case j := <-w.queue:
			j.cancel(nil)
			<-j.read
			w.handIn(closing, j, verdict{})
		default:
			return
		}
	}
}

// countProgress shows the chunks of all workers together.
func (w *worker) countProgress(ctx context.Context) {
	if counts, err := w.catalog.CountChunks(ctx, w.plan.Run.ID); err == nil {
		done := w.plan.Run.ChunkCount - counts[catalog.ChunkPending] - counts[catalog.ChunkLeased]
		w.task.Items.Store(int64(min(done*w.plan.Run.ChunkSize, w.plan.Run.CaseCount)))
	}
}
