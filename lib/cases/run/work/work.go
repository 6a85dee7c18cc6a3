// Package work evaluates a run's chunks: step by step for a worker that drives
// itself, or in a loop that feeds a command.
package work

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"bobr/lib/blob"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/evaluator"
	"bobr/lib/cases/run/journal"
	"bobr/lib/cases/run/plan"
	"bobr/lib/fault"
	"bobr/lib/fdlimit"
	"bobr/lib/observe"
)

// Limits and times of the loop.
const (
	MaxJobs = 1024

	// shutdownTime is how long a stopped worker goes on trying to store what it has.
	shutdownTime = 15 * time.Second
)

// Options say how to work a run.
type Options struct {
	Argv      []string
	Stderr    io.Writer
	Evaluator string // a name that identifies the command in place of its fingerprint
	Home      string // where journals are kept; "" for none

	Stream    bool          // feed each start of the command chunk after chunk
	Jobs      int           // commands at once
	Timeout   time.Duration // for each start, or in a stream for each result; 0 for none
	KeepGoing bool          // store errors even if the first results are nothing else
	Terms     catalog.Terms
	Backoff   time.Duration // the first pause after an outage or exit 75; it grows to 40 times this
}

// Outcome is how a run stood when its worker stopped.
type Outcome struct {
	catalog.Run
	Settled int64 `json:"chunks_settled"`  // by this worker
	GivenUp int64 `json:"chunks_given_up"` // of those, the ones that ran out of recoveries

	// Stopped says why the worker left the run open: the command asked it to, or does not work.
	Stopped error `json:"-"`
}

// stopped ends a worker on its command's account.
type stopped struct{ error }

func (s stopped) Unwrap() error { return s.error }

// errRunEnded ends a worker whose run was cancelled under it.
var errRunEnded = errors.New("the run has ended")

// worker is one call of Work. Its stages overlap: dispatch claims chunks and starts reading them,
// a runner for each job feeds the command, and the committer stores results in batches.
type worker struct {
	Options
	catalog  *catalog.Catalog
	leases   *catalog.Worker
	plan     *plan.Plan
	command  *evaluator.Command
	identity *evaluator.Identity
	journal  *journal.Journal
	stop     context.CancelCauseFunc

	schedule
	startup  startupCheck
	progress *progress
	warnings warnings

	unstored         atomic.Int64 // bytes of outputs that wait for the committer
	lastOutage       atomic.Int64 // in nanoseconds since 1970
	settled, givenUp atomic.Int64
}

// Work evaluates chunks until the run ends, beside any number of other workers.
// If it is interrupted it stores the results it has, and its chunks lose no recovery.
func Work(ctx context.Context, c *catalog.Catalog, storage *blob.Storage, run catalog.Run, options Options) (Outcome, error) {
	w, err := newWorker(ctx, c, run, options)
	if err != nil {
		return Outcome{}, err
	}
	defer w.command.Close()
	if err := cmp.Or(requireActivated(run), run.Accepts(&w.identity.Fingerprint)); err != nil {
		return Outcome{}, err
	}
	if !run.Status.Ended() {
		run, err = w.work(ctx, storage, run)
	}
	outcome := Outcome{Settled: w.settled.Load(), GivenUp: w.givenUp.Load()}
	stop, isStop := errors.AsType[stopped](err)
	if isStop || errors.Is(err, errRunEnded) {
		run, err = c.CompleteRun(ctx, w.plan.Run.ID)
	}
	outcome.Run = run
	if !run.Status.Ended() {
		outcome.Stopped = stop.error
	} else if w.Home != "" {
		_ = journal.Remove(w.Home, run.ID) // what stays does no harm
	}
	return outcome, err
}

func newWorker(ctx context.Context, c *catalog.Catalog, run catalog.Run, options Options) (w *worker, err error) {
	if options.Jobs < 1 || options.Jobs > MaxJobs {
		return nil, fault.Usage.Errorf("the number of jobs must be from 1 to %d", MaxJobs)
	}
	if options.Timeout < 0 {
		return nil, fault.Usage.Errorf("the timeout must not be negative")
	}
	w = &worker{Options: options, catalog: c, leases: c.Worker(run, options.Terms), schedule: newSchedule()}
	w.Jobs = fdlimit.Tasks(options.Jobs, evaluator.Descriptors)
	if w.Jobs < options.Jobs {
		observe.Warnf(ctx, "the limit on open files allows %d commands at once, not %d; raise it with ulimit -n", w.Jobs, options.Jobs)
	}
	if w.identity, err = Identify(options.Evaluator, options.Argv); err != nil {
		return nil, err
	}
	if w.command, err = evaluator.New(options.Argv, options.Stderr); err != nil {
		return nil, err
	}
	w.command.Narrow = options.Stream
	return w, nil
}

// Identify returns the identity of a command, which is its name if it is given one.
func Identify(name string, argv []string) (*evaluator.Identity, error) {
	if name != "" {
		return evaluator.Declare(name)
	}
	return evaluator.Identify(argv), nil
}

func (w *worker) work(ctx context.Context, storage *blob.Storage, run catalog.Run) (catalog.Run, error) {
	err := w.retry(ctx, func() (err error) {
		w.plan, err = plan.Open(ctx, w.catalog, storage, run)
		return err
	})
	if err != nil {
		return run, cmp.Or(context.Cause(ctx), err)
	}
	holder, leave, err := w.leases.Stay()
	if err != nil {
		return run, err
	}
	defer leave()
	if w.Home != "" {
		known := cmp.Or(run.Evaluator, &w.identity.Fingerprint)
		w.journal, err = journal.Open(w.Home, run.ID, holder, known.Digest)
		w.noteJournal(ctx, err)
		defer w.journal.Close()
	}
	w.leases.Ended = w.journal.Ended
	w.startup.accepted.Store(w.KeepGoing || run.Evaluator != nil && run.Evaluator.Name == w.Evaluator)
	defer w.showProgress(ctx)()
	return w.run(ctx)
}

func (w *worker) run(parent context.Context) (catalog.Run, error) {
	var ctx context.Context
	ctx, w.stop = context.WithCancelCause(parent)
	closing, closed := context.WithCancel(context.WithoutCancel(parent))
	defer closed()

	var runners, committing sync.WaitGroup
	for range w.Jobs {
		runners.Go(func() { w.runPieces(ctx) })
	}
	committing.Go(func() { (&committer{worker: w}).run(closing) })
	defer plan.KeepAlive(closing, beatInterval(w.Terms.Lease), w.heartbeat)()

	run, err := w.dispatch(ctx)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	w.stop(cmp.Or(err, errRunEnded))
	slow := time.AfterFunc(evaluator.ShortGrace, func() {
		observe.Infof(parent, "waiting up to %v for the results in flight; interrupt again to go without them", stopGrace)
	})
	runners.Wait()
	slow.Stop()
	defer time.AfterFunc(shutdownTime, closed).Stop()
	w.endAll()
	committing.Wait()
	return run, err
}

func (w *worker) noteJournal(ctx context.Context, err error) {
	if err != nil {
		w.warnings.once(ctx, "journal", "the journal is not kept, so a killed worker may lose its last seconds of results: %v", err)
	}
}
