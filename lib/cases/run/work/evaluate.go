package work

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

// verdict is how the work on a chunk ended. The zero value gives it back untouched.
type verdict struct {
	complete   bool
	answers    int   // gained under this lease
	recoveries int   // its failures, if it is not complete
	failure    error // the command's last, if it has used up the chunk's tries
}

// evaluate asks the command until it ends well or has answered every case.
// Whatever it printed before it failed is kept, and only a failure that brought
// no answer costs a recovery, since one that did has come closer to the end.
func (w *worker) evaluate(j *job) (v verdict) {
	<-j.read
	if j.readErr != nil {
		return verdict{recoveries: w.blame(j, j.readErr)}
	}
	started, sheet, first, pause := time.Now(), j.cases.Sheet, 0, w.newBackoff()
	defer func() {
		if v.failure == nil {
			w.pace(j, time.Since(started))
		}
	}()
	for j.ctx.Err() == nil {
		err := w.ask(j, first)
		answers := sheet.EndRound()
		v.answers += answers
		failure, ownFault := errors.AsType[commandError](err)
		left := sheet.Unanswered()
		v.complete = err == nil || left == 0
		if v.complete {
			if ownFault {
				observe.Warnf(j.ctx, "chunk %d: the command answered every case, but: %v", j.Index, err)
			} else if left > 0 {
				observe.Warnf(j.ctx, "chunk %d: the command exited 0 and left %d cases unanswered; they are not sent again", j.Index, left)
			}
			return v
		}
		switch {
		case ownFault && failure.temporary(), !ownFault && fault.KindOf(err).Temporary():
			if answers > 0 {
				pause.Reset()
			}
			observe.Infof(j.ctx, "chunk %d: %v; pausing, then sending its %d unanswered cases again", j.Index, err, left)
			_ = pause.Wait(j.ctx, nil)
		case ownFault:
			observe.Warnf(j.ctx, "chunk %d: the command left %d cases unanswered: %v", j.Index, left, err)
			if answers == 0 {
				v.recoveries++
				if j.Recoveries+v.recoveries > w.Terms.MaxRecoveries {
					v.failure = err
					return v
				}
			}
			first = afterCulprit(j, first)
		default:
			v.recoveries += w.blame(j, err)
			return v
		}
	}
	return v
}

// afterCulprit returns where the next try starts: just after the first case left
// unanswered. If that case kills the command, it then comes last and holds up no other.
func afterCulprit(j *job, first int) int {
	sheet := j.cases.Sheet
	for sheet.Wanted(first) == nil {
		first = (first + 1) % sheet.Len()
	}
	return (first + 1) % sheet.Len()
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

// ask starts the command once, on the cases that are still unanswered.
func (w *worker) ask(j *job, first int) error {
	var refused refusals
	q, sheet := questionsOf(j.cases), j.cases.Sheet
	expected := sheet.Taken() + q.count
	env := []string{"BOBR_RUN_ID=" + j.Run.String(), "BOBR_CHUNK_INDEX=" + strconv.Itoa(j.Index)}
	err := w.Command.run(j.ctx, env, dialogue{
		feed:     func(write func([]byte) error) error { return q.ask(j.ctx, first, write) },
		consume:  func(stdout io.Reader) { _ = sheet.Read(stdout, refused.add) },
		answered: func() bool { return sheet.Taken() >= expected },
	})
	switch {
	case refused.count == 0:
	case err == nil:
		return commandError{fmt.Errorf("refused its %w", &refused)}
	default:
		observe.Warnf(j.ctx, "chunk %d: refused the command's %v", j.Index, &refused)
	}
	return err
}

// refusals names the first bad result, and counts the rest.
type refusals struct {
	first error
	count int
}

func (r *refusals) add(err error) {
	r.count++
	if r.count == 1 {
		r.first = err
	}
}

func (r *refusals) Error() string {
	if r.count == 1 {
		return r.first.Error()
	}
	return fmt.Sprintf("%v (and %d more lines)", r.first, r.count-1)
}
