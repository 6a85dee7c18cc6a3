package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"bobr/lib/canon"
	"bobr/lib/cases/filter"
	"bobr/lib/cases/run/evaluator"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
	"bobr/lib/network"
	"bobr/lib/observe"
)

// runner starts the command, again if need be, until its tasks are done. Without a stream it has one task.
// Whatever the command printed before it failed is kept, and only a failure that brought
// no answer costs a recovery, since one that did has come closer to the end.
type runner struct {
	*worker
	pause     *network.Backoff
	fruitless int // failures in a row that brought no answer

	mu    sync.Mutex // guards the tasks while a session runs
	tasks []*task    // in the order of their sending
}

// task is what a runner has of one chunk.
type task struct {
	*job
	taken      int             // pieces
	unsent     int             // of those, the ones that the schedule still counts as sending
	started    time.Time       // when the last was taken
	samples    []result.Sample // unanswered when the session began, in the order of their sending
	recoveries int
	postponed  bool // one of its cases may have killed the command, so it waits for the stream's end

	// In the current session:
	next      int    // the first sample not yet sent
	open      int    // results that were asked for, and for which no line has come
	undecided int    // those for which no valid line has
	unwritten []byte // entries for the journal
}

func (w *worker) runPieces(ctx context.Context) {
	for {
		p, ok := w.take(ctx)
		if !ok {
			return
		}
		r := &runner{worker: w, pause: w.newBackoff()}
		r.adopt(p)
		for len(r.tasks) > 0 && ctx.Err() == nil {
			r.try(ctx)
		}
		for len(r.tasks) > 0 {
			r.end(r.tasks[0], verdict{incomplete: true, recoveries: r.tasks[0].recoveries})
		}
	}
}

// adopt waits for a piece's chunk to be read, and adds its unanswered cases to the tasks.
func (r *runner) adopt(p piece) {
	<-p.read
	if p.readErr != nil {
		r.sent(p.job, 0, false)
		r.finish(p.job, 1, verdict{incomplete: true, recoveries: r.blame(p.job, p.readErr)})
		return
	}
	samples := p.samples[len(p.samples)*p.index/p.pieces : len(p.samples)*(p.index+1)/p.pieces]
	if len(samples) == 0 {
		r.sent(p.job, 0, true)
		r.finish(p.job, 1, verdict{})
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.taskOf(p.cases.Sheet)
	if t == nil {
		t = &task{job: p.job}
		r.tasks = append(r.tasks, t)
	}
	t.taken++
	t.unsent++
	t.samples, t.started = append(t.samples, samples...), time.Now()
}

func (r *runner) taskOf(sheet *result.Sheet) *task {
	for _, t := range r.tasks {
		if t.cases.Sheet == sheet {
			return t
		}
	}
	return nil
}

// markSent tells the schedule that the runner is ready for what follows t.
func (r *runner) markSent(t *task, well bool) {
	for ; t.unsent > 0; t.unsent-- {
		r.sent(t.job, time.Since(t.started), well)
	}
}

func (r *runner) end(t *task, v verdict) {
	r.tasks = slices.DeleteFunc(r.tasks, func(other *task) bool { return other == t })
	// The chunk ends first, or the dispatcher might claim the next before the start-up check has seen this one.
	r.finish(t.job, t.taken, v)
	r.markSent(t, !v.incomplete && v.failure == nil)
}

// try starts the command once, and acts on how it ended.
func (r *runner) try(ctx context.Context) {
	if name := r.identity.Edited(); name != "" {
		r.stop(fault.Invalid.Errorf("run %s: the file %s has changed since the work began", r.plan.Run.ID, name).
			WithHint("undo the change, or create a new run; if the results so far still hold, go on with --evaluator NAME"))
		return
	}
	s := newSession(ctx, r)
	err := s.run()
	r.dropAnswered(ctx, err)
	failure, ownFault := errors.AsType[evaluator.Failure](err)
	switch {
	case s.stopRequest != nil:
		r.stop(s.stopRequest)
	case len(r.tasks) == 0 || ctx.Err() != nil:
	case slices.Contains(r.tasks, s.unread) && !fault.KindOf(s.unreadErr).Temporary():
		r.end(s.unread, verdict{incomplete: true, recoveries: s.unread.recoveries + r.blame(s.unread.job, s.unreadErr)})
	case s.unread != nil:
		r.wait(ctx, s, s.unreadErr)
	case ownFault && failure.Temporary():
		r.wait(ctx, s, err)
	case ownFault:
		r.charge(ctx, s, err)
	case err != nil:
		r.stop(fmt.Errorf("run %s: %w", r.plan.Run.ID, err))
	case r.Stream && !s.fedAll:
		r.charge(ctx, s, errors.New("it exited 0 before the end of its input"))
	case r.Stream && s.answers == 0 && s.refused.count == 0:
		r.tasks[0].recoveries++
		r.stop(r.keepsFailing(errors.New("it exited 0 and printed nothing")))
	default:
		r.leaveUnanswered(ctx, s)
	}
}

// dropAnswered keeps only the samples that still need an answer, and ends the tasks that have none or were lost.
func (r *runner) dropAnswered(ctx context.Context, failure error) {
	for _, t := range slices.Clone(r.tasks) {
		t.samples = slices.DeleteFunc(t.samples, func(s result.Sample) bool { return t.cases.Sheet.Wanted(s) == nil })
		if len(t.samples) == 0 {
			if errors.As(failure, new(evaluator.Failure)) {
				observe.Warnf(ctx, "chunk %d: the command answered every case, but: %v", t.Index, failure)
			}
			r.end(t, verdict{})
		} else if t.ctx.Err() != nil {
			r.end(t, verdict{incomplete: true, recoveries: t.recoveries})
		}
	}
}

func (r *runner) unanswered() (count int) {
	for _, t := range r.tasks {
		count += len(t.samples)
	}
	return count
}

// wait follows a failure that costs nothing.
func (r *runner) wait(ctx context.Context, s *session, cause error) {
	if s.answers > 0 {
		r.pause.Reset()
	}
	observe.Infof(ctx, "%s%v; pausing, then sending its %d unanswered cases again", s.label, cause, r.unanswered())
	_ = r.pause.Wait(ctx, nil)
}

// leaveUnanswered settles for what a command that ended well has printed.
func (r *runner) leaveUnanswered(ctx context.Context, s *session) {
	observe.Warnf(ctx, "%sthe command exited 0 and left %d cases unanswered; they are not sent again", s.label, r.unanswered())
	var v verdict
	if s.answers == 0 && s.refused.count > 0 {
		v.failure = fmt.Errorf("refused its %w", &s.refused)
		if !r.startup.answered.Load() && r.unanswered() >= startupResults {
			r.stop(neverAnswers(v.failure))
		}
	}
	for len(r.tasks) > 0 {
		r.end(r.tasks[0], v)
	}
}

// charge follows a failure of the command. The first case that it left unanswered is
// sent last from now on, so that if that case kills the command it holds up no other.
func (r *runner) charge(ctx context.Context, s *session, failure error) {
	observe.Warnf(ctx, "%sthe command left %d cases unanswered: %v", s.label, r.unanswered(), failure)
	t := r.tasks[max(0, slices.IndexFunc(r.tasks, func(t *task) bool { return !t.postponed }))]
	t.samples, t.postponed = append(t.samples[1:], t.samples[0]), r.Stream
	if s.answers > 0 {
		r.fruitless = 0
		return
	}
	t.recoveries++
	r.fruitless++
	usedUp := t.Recoveries+t.recoveries > r.Terms.MaxRecoveries
	if usedUp {
		r.fruitless = 0
		r.end(t, verdict{incomplete: true, recoveries: t.recoveries, failure: failure})
	}
	// A stream that fails on chunk after chunk would give them all up.
	cause, _ := errors.AsType[evaluator.Failure](failure)
	if r.Stream && (r.fruitless > r.Terms.MaxRecoveries || !r.startup.answered.Load() && (usedUp || cause.Misused())) {
		r.stop(r.keepsFailing(failure))
	}
}

func (r *runner) keepsFailing(failure error) error {
	if !r.startup.answered.Load() {
		return neverAnswers(failure)
	}
	return stopped{fault.Failed.Errorf("the command keeps failing without an answer: %v", failure).WithHint("mend the cause, and work the run again")}
}

// blame returns the recoveries that an error of ours costs a chunk. Damaged
// content is that chunk's own; anything else would meet every chunk, and stops the worker.
func (w *worker) blame(j *job, err error) int {
	switch {
	case j.ctx.Err() != nil:
	case errors.Is(err, fault.Corrupt), errors.Is(err, fault.Missing):
		observe.Warnf(j.ctx, "chunk %d: %v", j.Index, err)
		return 1
	default:
		w.stop(fmt.Errorf("run %s: chunk %d: %w", j.Run, j.Index, err))
	}
	return 0
}

// stopError keeps the category of a command's request to stop, as far as it decides the exit code.
func stopError(request canon.Value) error {
	text := func(name string) string { return request.Get(name).Text() }
	stop := filter.Stop{
		Program: cmp.Or(text("program"), "the command"), Category: fault.Kind(text("category")),
		Message: cmp.Or(text("message"), "it gave no reason"), Hint: text("hint"),
	}
	if !stop.Category.Temporary() && !slices.Contains([]fault.Kind{fault.Usage, fault.Invalid, fault.Unauthorized, fault.Missing}, stop.Category) {
		stop.Category = fault.Failed
	}
	return stopped{&stop}
}
