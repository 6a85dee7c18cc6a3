package work

import (
	"context"
	"slices"
	"time"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/result"
)

// dispatch keeps the runners supplied until the run ends.
func (w *worker) dispatch(ctx context.Context) (run catalog.Run, err error) {
	for poll := newPoll(); ctx.Err() == nil; {
		room := 0
		ready := w.await(ctx, time.After(stallTime), func() bool {
			room = w.room()
			return room > 0 || w.evaluating == 0 && w.failedChunks() >= startupChunks
		})
		if !ready {
			w.releaseIfStalled()
			continue
		}
		if room == 0 {
			if err := w.concludeStartup(); err != nil {
				return run, err
			}
			continue
		}
		claimed, err := w.claim(ctx, room)
		if err != nil {
			return run, err
		}
		if claimed > 0 {
			poll.Reset()
			continue
		}
		err = w.retry(ctx, func() (err error) {
			run, err = w.catalog.CompleteRun(ctx, w.plan.Run.ID)
			return err
		})
		if err != nil || run.Status.Ended() {
			return run, err
		}
		if err := w.concludeStartup(); err != nil {
			return run, err
		}
		// Nothing is free. That changes when our own chunks end, or unseen when another worker's do.
		before := len(w.leased())
		w.await(ctx, time.After(poll.Next(nil)), func() bool { return before > 0 && len(w.jobs) == len(w.held) })
		w.releaseIfStalled()
	}
	return run, ctx.Err()
}

// room is how many chunks to claim now. It lets half of those ahead go by, so that claims come in batches.
func (w *worker) room() int {
	room := w.Jobs + w.ahead - w.sending
	if room <= w.ahead/2 || w.failedChunks() >= startupChunks || len(w.ended) >= 2*commitChunks {
		return 0
	}
	return room
}

// claim queues up to count chunks, and starts to read them.
func (w *worker) claim(ctx context.Context, count int) (int, error) {
	var claimed []catalog.Chunk
	err := w.retry(ctx, func() (err error) {
		// An interrupt must not cut the claim short, or its chunks might stay leased to nobody.
		claimed, err = w.leases.Claim(context.WithoutCancel(ctx), count, w.takeOver())
		return err
	})
	jobs := make([]*job, len(claimed))
	for i, chunk := range claimed {
		j := &job{Chunk: chunk, pieces: 1, read: make(chan struct{})}
		j.ctx, j.cancel = context.WithCancelCause(ctx)
		jobs[i] = j
		go w.read(j)
	}
	exhausted := len(claimed) < count
	if len(claimed) > 0 && (exhausted || claimed[len(claimed)-1].Index == w.plan.Run.ChunkCount-1) {
		share(jobs, w.Jobs, w.plan.Run.Repeat)
	}
	w.update(func() {
		w.exhausted = exhausted
		for _, j := range jobs {
			w.enqueue(j)
		}
	})
	return len(claimed), err
}

// share cuts the last chunks into a piece for each runner, as evenly as whole pieces of chunks allow.
func share(jobs []*job, runners, repeats int) {
	for range runners - len(jobs) {
		largest := slices.MaxFunc(jobs, func(a, b *job) int { return a.Range().Len()*b.pieces - b.Range().Len()*a.pieces })
		if largest.pieces == largest.Range().Len()*repeats {
			return
		}
		largest.pieces++
	}
}

func (s *schedule) enqueue(j *job) {
	s.jobs[j], j.unfinished, s.moved = true, j.pieces, time.Now()
	s.evaluating++
	s.sending += j.pieces
	for i := range j.pieces {
		s.queue = append(s.queue, piece{j, i})
	}
}

// read fetches a chunk's cases, with the results that the catalog and this machine's journal have of them.
func (w *worker) read(j *job) {
	defer close(j.read)
	j.readErr = w.retry(j.ctx, func() (err error) {
		started := time.Now()
		j.cases, err = readChunk(j.ctx, w.catalog, w.plan, j.Chunk)
		j.readTime = time.Since(started)
		return err
	})
	if j.readErr != nil {
		return
	}
	sheet := j.cases.Sheet
	// An entry that does not fit the chunk is damaged, and its case is evaluated again.
	w.noteJournal(j.ctx, w.journal.Replay(j.Index, func(e result.Entry) { _ = sheet.Keep(e.CaseID, e.Result) }))
	if sheet.Changed() {
		w.acceptResults()
	}
	j.samples = sheet.Unanswered()
}

func (w *worker) takeOver() catalog.TakeOver {
	// An outage kept other workers from their heartbeats too, so they get time to catch up.
	if w.sinceOutage() < 2*beatInterval(w.Terms.Lease) {
		return catalog.FromNobody
	}
	if len(w.leased()) > 0 {
		return catalog.FromOthers
	}
	return catalog.FromAnyone
}

// releaseIfStalled gives back the whole chunks that were claimed ahead of commands which have turned slow.
func (w *worker) releaseIfStalled() {
	w.update(func() {
		if w.sending <= w.Jobs || time.Since(w.moved) < stallTime {
			return
		}
		w.ahead = 0
		w.queue = slices.DeleteFunc(w.queue, func(p piece) bool {
			if p.pieces > 1 {
				return false
			}
			p.cancel(nil)
			w.sending--
			w.exhausted = false
			w.finishLocked(p.job, 1, verdict{incomplete: true})
			return true
		})
	})
}

func beatInterval(lease time.Duration) time.Duration { return min(15*time.Second, lease/8) }

func (w *worker) heartbeat(ctx context.Context) error {
	jobs := w.leased()
	if len(jobs) == 0 {
		return nil
	}
	tokens := make([]catalog.Token, len(jobs))
	for i, j := range jobs {
		tokens[i] = j.Token()
	}
	answers, err := w.leases.Heartbeat(ctx, tokens)
	if err != nil {
		w.noteOutage(ctx, err)
		return err
	}
	for i, answer := range answers {
		w.stopIfLost(jobs[i], answer)
	}
	return nil
}

// stopIfLost ends the work on a chunk whose lease is lost, and all work if the run was cancelled.
func (w *worker) stopIfLost(j *job, answer catalog.Answer) {
	if answer.Refusal == nil {
		return
	}
	j.cancel(answer.Refusal)
	if answer.Status == catalog.ChunkCancelled {
		w.stop(errRunEnded)
	}
}
