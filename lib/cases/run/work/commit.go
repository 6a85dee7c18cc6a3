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

const (
	// A commit takes the chunks that end within commitTime of each other.
	commitTime   = 50 * time.Millisecond
	commitChunks = 64

	// The results of unfinished chunks are stored at this interval, or sooner once their outputs
	// have checkpointBytes. At maxUnstored no more are read until storage has caught up.
	checkpointTime  = 2 * time.Second
	checkpointBytes = 4 << 20
	maxUnstored     = 16 << 20
)

// noteOutput counts an output that is held in memory until the committer has stored it.
func (w *worker) noteOutput(j *job, size int) {
	j.unstored.Add(int64(size))
	total := w.unstored.Add(int64(size))
	if total >= checkpointBytes && total-int64(size) < checkpointBytes {
		w.update(func() {})
	}
}

// awaitStorage slows a command down to the pace of storage.
func (w *worker) awaitStorage(ctx context.Context) {
	free := func() bool { return w.unstored.Load() < maxUnstored || !w.startup.accepted.Load() }
	if !free() {
		w.await(ctx, nil, free)
	}
}

// committer stores results, and settles or releases the chunks that have ended.
type committer struct {
	*worker
	recorded bool     // the run has this worker's evaluator
	written  []string // files of the fingerprint that the command has turned out to write
	failure  error    // after which no more results are stored
}

// commit is what one chunk adds to a transaction.
type commit struct {
	*job
	ending catalog.Ending
	sealed plan.Sealed
	bytes  int64 // of the worker's unstored
}

func (c *committer) run(ctx context.Context) {
	for due := time.Now().Add(checkpointTime); ; {
		ended, closed := c.gather(due)
		commits := c.endingsOf(ended)
		if c.pressed() || !time.Now().Before(due) {
			commits = append(commits, c.checkpoints(ended)...)
			due = time.Now().Add(checkpointTime)
		}
		c.commit(ctx, commits)
		c.update(func() {
			for _, one := range commits {
				c.unstored.Add(-one.bytes)
			}
			for _, j := range ended {
				j.cancel(nil)
				delete(c.jobs, j)
			}
		})
		if closed {
			return
		}
	}
}

func (c *committer) pressed() bool {
	return c.unstored.Load() >= checkpointBytes && c.startup.accepted.Load()
}

// mustRecord reports whether there are results, at least in the journal, whose evaluator the run does not know.
func (c *committer) mustRecord() bool {
	return !c.recorded && c.failure == nil && c.startup.accepted.Load() && c.startup.answered.Load()
}

// gather waits for something to store. After a chunk has ended it waits a moment for more, unless none is coming.
func (c *committer) gather(checkpoint time.Time) (ended []*job, last bool) {
	ctx := context.Background()
	urgent := func() bool { return c.closed || c.pressed() || c.mustRecord() }
	if c.await(ctx, time.After(time.Until(checkpoint)), func() bool { return len(c.ended) > 0 || urgent() }) {
		c.await(ctx, time.After(commitTime), func() bool { return len(c.ended) >= commitChunks || c.evaluating == 0 || urgent() })
	}
	c.update(func() {
		count := min(len(c.ended), commitChunks)
		ended, c.ended = c.ended[:count:count], slices.Clone(c.ended[count:])
		last = c.closed && len(c.ended) == 0
	})
	return ended, last
}

func (c *committer) endingsOf(ended []*job) []commit {
	commits := make([]commit, len(ended))
	for i, j := range ended {
		<-j.read
		ending := catalog.Ending{Status: catalog.ChunkCompleted}
		if j.verdict.incomplete {
			ending = catalog.Ending{Status: catalog.ChunkPending, Recoveries: j.verdict.recoveries}
		}
		sheet := j.sheet()
		commits[i] = c.seal(j, ending, !j.verdict.incomplete || sheet != nil && sheet.Changed() && c.startup.accepted.Load())
	}
	return commits
}

// checkpoints seals the new results of all other chunks.
func (c *committer) checkpoints(ended []*job) (commits []commit) {
	if !c.startup.accepted.Load() {
		return nil
	}
	for _, j := range c.leased() {
		if sheet := j.sheet(); sheet != nil && (sheet.Changed() || j.unstored.Load() > 0) && !slices.Contains(ended, j) {
			commits = append(commits, c.seal(j, catalog.Ending{Status: catalog.ChunkLeased}, true))
		}
	}
	return commits
}

func (c *committer) seal(j *job, ending catalog.Ending, withResults bool) commit {
	one := commit{job: j, ending: ending, bytes: j.unstored.Swap(0)}
	one.ending.Token = j.Token()
	if withResults {
		one.sealed = c.plan.Seal(j.Place, j.cases.Sheet)
		one.ending.Record = one.sealed.Record
	}
	return one
}

// commit stops the worker if it fails. Chunks whose results cannot be stored are given back without them.
func (c *committer) commit(ctx context.Context, commits []commit) {
	if c.failure == nil {
		c.fail(ctx, c.prepare(ctx, commits))
	}
	if c.failure != nil {
		commits = slices.DeleteFunc(slices.Clone(commits), func(one commit) bool { return one.ending.Status == catalog.ChunkLeased })
		for i := range commits {
			commits[i].ending = catalog.Ending{Token: commits[i].Token(), Status: catalog.ChunkPending}
		}
	}
	if len(commits) == 0 {
		return
	}
	endings := make([]catalog.Ending, len(commits))
	for i, one := range commits {
		endings[i] = one.ending
	}
	var answers []catalog.Answer
	err := c.retry(ctx, func() (err error) {
		answers, err = c.leases.Settle(ctx, endings)
		return err
	})
	if err != nil {
		c.fail(ctx, err)
		return
	}
	for i, answer := range answers {
		c.count(ctx, commits[i], answer)
	}
}

// prepare stores all that the records rely on: whose results they are, and their outputs.
func (c *committer) prepare(ctx context.Context, commits []commit) error {
	sealed, anyResults := make([]plan.Sealed, len(commits)), false
	for i, one := range commits {
		sealed[i] = one.sealed
		anyResults = anyResults || one.sealed.Record != nil && len(one.sealed.Record.Cases) > 0
	}
	c.written = append(c.written, c.identity.Written()...)
	if c.mustRecord() || anyResults && !c.recorded || c.recorded && len(c.written) > 0 {
		if err := c.retry(ctx, func() error { return c.recordEvaluator(ctx) }); err != nil {
			return err
		}
	}
	return c.retry(ctx, func() error { return c.plan.StoreOutputs(ctx, sealed...) })
}

func (c *committer) recordEvaluator(ctx context.Context) error {
	recorded, err := c.catalog.RecordEvaluator(ctx, c.plan.Run.ID, &c.identity.Fingerprint, c.written)
	if err != nil {
		return err
	}
	for _, name := range c.written {
		observe.Infof(ctx, "%s changed while the command ran, so it does not count in the command's fingerprint", name)
	}
	c.recorded, c.written = true, nil
	c.journal.SetEvaluator(recorded.Digest)
	return nil
}

func (c *committer) fail(ctx context.Context, err error) {
	switch {
	case err == nil || c.failure != nil:
		return
	case errors.Is(err, catalog.ErrClosed):
		c.stop(errRunEnded)
	case errors.Is(err, catalog.ErrOtherEvaluator):
		c.stop(err)
	default:
		// The error itself may never be shown: an interrupt that came first takes its place.
		observe.Warnf(ctx, "results could not be stored, and are left to the journal on this machine: %v", err)
		c.stop(fmt.Errorf("run %s: %w", c.plan.Run.ID, err))
	}
	c.failure = err
}

func (c *committer) count(ctx context.Context, one commit, answer catalog.Answer) {
	c.stopIfLost(one.job, answer)
	if answer.Refusal != nil {
		if one.ending.Record != nil && answer.Status != catalog.ChunkCancelled {
			observe.Warnf(ctx, "results came too late: %v", answer.Refusal)
		}
		return
	}
	if one.ending.Record != nil {
		c.progress.set(one.Index, one.ending.Record.Tally)
	}
	if answer.Status == catalog.ChunkPending || answer.Status == catalog.ChunkLeased {
		return
	}
	if one.ending.Status == catalog.ChunkPending {
		observe.Warnf(ctx, "chunk %d is given up after %d recoveries: its unanswered cases are missing", answer.Index, answer.Recoveries)
		c.givenUp.Add(1)
	}
	c.settled.Add(1)
	c.journal.Drop(one.Index)
}
