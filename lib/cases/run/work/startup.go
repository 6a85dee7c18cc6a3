package work

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/fault"
)

// What a command may do before its first good result, until it and not the cases is taken to be at fault.
const (
	startupChunks  = 3   // chunks on which it fails without answering
	startupResults = 10  // results that are refused or unscorable; or the first cases sent, if all are errors
	startupErrors  = 200 // errors in all. They come back sooner than answers, so fewer would prove nothing
)

// startupCheck keeps a command that does not work from using up a run. Until it is decided, chunks
// that went badly are held: neither stored nor given back, or they would be the next ones claimed.
type startupCheck struct {
	answered atomic.Bool // the command has answered a case, if only with an error
	accepted atomic.Bool // its results are stored, errors included

	// Under the schedule's lock:
	firstSent                     []sentSample
	refused, errors, firstInError int
	cause                         error // of the first refusal, or else of the first error
	failed                        bool
}

type sentSample struct {
	id     uuid.UUID
	repeat int
}

// errFirstResults is the cause of a stop for results that are all bad.
var errFirstResults = errors.New("none of the command's first results could be scored")

// noteSent remembers the first samples.
func (w *worker) noteSent(sheet *result.Sheet, samples []result.Sample) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := &w.startup
	for _, sample := range samples[:min(len(samples), startupResults-len(s.firstSent))] {
		s.firstSent = append(s.firstSent, sentSample{sheet.Key(sample.Row).ID, sample.Repeat})
	}
}

// noteReply weighs a line of the command.
func (w *worker) noteReply(reply *result.Reply, e result.Entered) {
	s := &w.startup
	if len(e.Entries) > 0 && !s.answered.Load() {
		w.update(func() {
			s.answered.Store(true)
			w.passHeld()
		})
	}
	if s.accepted.Load() {
		return
	}
	if slices.ContainsFunc(e.Entries, func(entry result.Entry) bool { return entry.Outcome != profile.Error }) {
		w.acceptResults()
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s.count(reply, e, w.Stream)
	if s.refused >= startupResults || s.firstInError >= startupResults || s.errors >= startupErrors {
		w.stop(w.failStartup())
	}
}

// count takes a line that gave no score. Text that is no result counts only in a stream, where no chunk's end would show it up.
func (s *startupCheck) count(reply *result.Reply, e result.Entered, stream bool) {
	switch {
	case e.Unscorable != nil:
		s.refuse(fmt.Errorf("case %s: %w", reply.CaseID, e.Unscorable))
	case e.Fault != nil && (reply.HasCase || reply.Value != nil || reply.Outcome != ""):
		s.refuse(e.Fault)
	case len(e.Entries) > 0:
		if s.cause == nil || s.refused == 0 && s.firstInError == 0 {
			s.cause = fmt.Errorf("case %s: the command reports: %s", reply.CaseID, reply.Message)
		}
		s.errors++
		if i := slices.Index(s.firstSent, sentSample{reply.CaseID, e.Entries[0].Repeat}); i >= 0 {
			s.firstSent[i].repeat = -1 // counted
			s.firstInError++
		}
	case e.Fault != nil && stream:
		if s.cause == nil {
			s.cause = e.Fault
		}
		s.errors++
	}
}

func (s *startupCheck) refuse(cause error) {
	s.refused++
	if s.refused == 1 {
		s.cause = cause
	}
}

// failStartup, under the lock, decides that the command's results are not to be stored.
func (w *worker) failStartup() error {
	w.startup.failed = true
	return stopped{fault.Failed.Errorf("%w: %v", errFirstResults, w.startup.cause).
		WithHint("mend the command and work the run again; if these cases are at fault, --keep-going stores their errors")}
}

// neverAnswers is the error of a worker whose command keeps failing without an answer.
func neverAnswers(failure error) error {
	return stopped{fault.Failed.Errorf("the command never answered a case: %v", failure).
		WithHint("mend the command and work the run again; if these cases are at fault, --max-recoveries 0 gives their chunks up")}
}

// acceptResults lets results be stored from now on.
func (w *worker) acceptResults() {
	w.update(func() {
		w.startup.accepted.Store(w.startup.accepted.Load() || !w.startup.failed)
		w.passHeld()
	})
}

// passHeld, under the lock, ends the chunks that the check no longer needs to hold.
func (w *worker) passHeld() {
	w.held = slices.DeleteFunc(w.held, func(j *job) bool {
		if w.isFailed(j) || w.hasUnaccepted(j) {
			return false
		}
		w.ended = append(w.ended, j)
		return true
	})
}

func (w *worker) isFailed(j *job) bool { return j.verdict.failure != nil && !w.startup.answered.Load() }

func (w *worker) hasUnaccepted(j *job) bool {
	sheet := j.sheet()
	return !w.startup.accepted.Load() && sheet != nil && sheet.Changed()
}

// failedChunks, under the lock, counts the held chunks on which the command answered nothing.
func (w *worker) failedChunks() (count int) {
	for _, j := range w.held {
		if w.isFailed(j) {
			count++
		}
	}
	return count
}

// concludeStartup decides about the held chunks if no command is at work that could clear them.
// A few errors that the command reported in good form are accepted.
func (w *worker) concludeStartup() (err error) {
	w.update(func() {
		if w.evaluating > 0 || len(w.held) == 0 {
			return
		}
		if i := slices.IndexFunc(w.held, w.isFailed); i >= 0 {
			err = neverAnswers(w.held[i].verdict.failure)
		} else if w.startup.refused > 0 || w.startup.failed {
			err = w.failStartup()
		} else {
			w.startup.accepted.Store(true)
			w.passHeld()
		}
	})
	return err
}

// releaseHeld, under the lock, gives the held chunks back. One on which the command failed is charged a single
// recovery, so that a run whose remaining chunks really do kill it still ends if workers keep being started.
func (w *worker) releaseHeld() {
	for _, j := range w.held {
		recoveries := 0
		if w.isFailed(j) {
			recoveries = 1
		}
		j.verdict = verdict{incomplete: true, recoveries: recoveries}
	}
	w.ended, w.held = append(w.ended, w.held...), nil
}
