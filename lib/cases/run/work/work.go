// Package work evaluates a run's chunks: step by step for a worker that drives
// itself, or in a loop that feeds a command.
package work

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/plan"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/observe"
)

// Limits and times of the loop.
const (
	MaxJobs = 1024

	// farewell is how long a stopped worker goes on trying to hand in what it has.
	farewell = 15 * time.Second
)

// Options say how to work a run.
type Options struct {
	Command Command
	Jobs    int // commands at once
	Terms   catalog.Terms
	Backoff time.Duration // the first pause after an outage or exit 75; it grows to 40 times this
}

// Outcome is how a run stood when its worker stopped.
type Outcome struct {
	catalog.Run
	Settled int64 `json:"chunks_settled"`  // by this worker
	GivenUp int64 `json:"chunks_given_up"` // of those, the ones that ran out of recoveries

	// Broken is the command's last failure, if the worker left the run open because the command never answered a case.
	Broken error `json:"-"`
}

// worker is one call of Work. Its stages overlap: dispatch claims chunks and starts
// reading them, a runner for each job feeds the command, and settle commits in batches.
type worker struct {
	Options
	catalog *catalog.Catalog
	leases  *catalog.Worker
	plan    *plan.Plan
	stop    context.CancelCauseFunc
	task    *observe.Task

	holdings
	queue     chan *job // claimed, in order
	ended     chan *job // waiting to be settled
	unsettled *semaphore.Weighted

	lastOutage       atomic.Int64 // in nanoseconds since 1970
	settled, givenUp atomic.Int64
	failure          error // of a command that never answered
}

// Work evaluates chunks until the run ends, beside any number of other workers.
// If it is interrupted it hands in the results it has, and its chunks lose no recovery.
// With a command that fails without ever answering, it stops and leaves the run open.
func Work(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run, options Options) (Outcome, error) {
	if options.Jobs < 1 || options.Jobs > MaxJobs {
		return Outcome{}, fault.Usage.Errorf("the number of jobs must be from 1 to %d", MaxJobs)
	}
	if err := options.Command.check(); err != nil {
		return Outcome{}, err
	}
	if err := requireActivated(run); err != nil || run.Status.Ended() {
		return Outcome{Run: run}, err
	}
	w := &worker{
		Options: options, catalog: c, leases: c.Worker(run, options.Terms),
		holdings:  holdings{jobs: map[*job]bool{}, changed: make(chan struct{}, 1)},
		queue:     make(chan *job, options.Jobs+maxAhead),
		ended:     make(chan *job, settleChunks),
		unsettled: semaphore.NewWeighted(settleBytes),
	}
	err := w.patiently(ctx, func() (err error) {
		w.plan, err = plan.Open(ctx, c, storage, run)
		return err
	})
	if err != nil {
		return Outcome{}, cmp.Or(context.Cause(ctx), err)
	}
	leave, err := w.leases.Stay()
	if err != nil {
		return Outcome{}, err
	}
	defer leave()
	w.task = observe.Start(ctx, "working", int64(run.CaseCount), 0)
	defer w.task.Done()
	if run, err = w.run(ctx); errors.Is(err, errBroken) {
		run, err = c.CompleteRun(ctx, w.plan.Run.ID)
	}
	outcome := Outcome{Run: run, Settled: w.settled.Load(), GivenUp: w.givenUp.Load()}
	if !run.Status.Ended() {
		outcome.Broken = w.failure
	}
	return outcome, err
}

func (w *worker) run(parent context.Context) (catalog.Run, error) {
	var ctx context.Context
	ctx, w.stop = context.WithCancelCause(parent)
	closing, closed := context.WithCancel(context.WithoutCancel(parent))
	defer closed()

	var runners, settler sync.WaitGroup
	for range w.Jobs {
		runners.Go(func() {
			for j := range w.queue {
				w.review(closing, j, w.evaluate(j))
			}
		})
	}
	settler.Go(func() { w.settle(closing) })
	defer plan.KeepAlive(closing, beatInterval(w.Terms.Lease), w.heartbeat)()

	run, err := w.dispatch(ctx, closing)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	w.stop(err)
	defer time.AfterFunc(farewell, closed).Stop()
	close(w.queue)
	runners.Wait()
	w.failure = w.releaseSuspects(closing)
	close(w.ended)
	settler.Wait()
	return run, err
}

func (w *worker) newBackoff() *network.Backoff {
	return &network.Backoff{First: w.Backoff, Limit: 40 * w.Backoff}
}

// newPoll paces a worker that waits for others to finish or fail.
func newPoll() *network.Backoff {
	return &network.Backoff{First: 5 * time.Millisecond, Limit: 600 * time.Millisecond}
}

// patiently repeats a step for as long as storage or the catalog is out of service.
func (w *worker) patiently(ctx context.Context, step func() error) error {
	return w.newBackoff().Retry(ctx, step, func(err error) bool {
		temporary := fault.KindOf(err).Temporary()
		if temporary {
			w.noteOutage(ctx, err)
		}
		return temporary
	})
}

// noteOutage warns once of each outage, however many steps meet it.
func (w *worker) noteOutage(ctx context.Context, err error) {
	if ctx.Err() == nil && w.sinceOutage() > time.Minute {
		observe.Warnf(ctx, "%v; trying again until it works", err)
	}
	w.lastOutage.Store(time.Now().UnixNano())
}

func (w *worker) sinceOutage() time.Duration { return time.Since(time.Unix(0, w.lastOutage.Load())) }
