package work

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/evaluator"
	"bobr/lib/cases/run/journal"
	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/result"
)

const (
	// stopGrace lets a command that was told to stop finish the calls that are paid for already.
	stopGrace = 30 * time.Second

	endPatience = time.Second

	// maxRefusalWarnings is how many of its sessions' bad lines a worker shows.
	maxRefusalWarnings = 10
)

// session is one start of the command. Its fields, and the tasks, are under the runner's lock until it ends.
type session struct {
	*runner
	ctx    context.Context
	cancel context.CancelCauseFunc
	label  string // begins its messages
	timer  *time.Timer

	round       result.Round
	questions   []plan.Question // without a stream, all that are to be sent
	open        int             // of all its tasks
	answers     int             // results for which a first line has come
	shrunk      chan struct{}   // signals that a task has ended
	unwritten   []*task         // those with entries for the journal
	refused     refusals
	stopRequest error
	endFeeding  context.CancelFunc

	feedEnded bool
	fedAll    bool
	unread    *task // whose cases could not be read again
	unreadErr error
}

func newSession(ctx context.Context, r *runner) *session {
	s := &session{runner: r, shrunk: make(chan struct{}, 1)}
	if !r.Stream {
		ctx, s.label = r.tasks[0].ctx, fmt.Sprintf("chunk %d: ", r.tasks[0].Index)
	}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	for _, t := range r.tasks {
		t.next, t.open, t.undecided = 0, 0, 0
	}
	if !r.Stream {
		s.questions = s.ask(r.tasks[0]) // now, since a command may answer before it has read anything
	}
	return s
}

func (s *session) run() error {
	defer s.cancel(nil)
	env := []string{"BOBR_RUN_ID=" + s.plan.Run.ID.String(), s.journal.NewStart(s.plan.Run.ChunkSize)}
	if !s.Stream {
		env = append(env, "BOBR_CHUNK_INDEX="+strconv.Itoa(s.tasks[0].Index))
	}
	if s.Timeout > 0 {
		s.mu.Lock()
		s.timer = time.AfterFunc(s.Timeout, s.timeOut)
		s.mu.Unlock()
		defer s.timer.Stop()
	}
	err := s.command.Run(s.ctx, env, s)
	if s.refused.count > 1 {
		s.warnings.atMost(s.ctx, maxRefusalWarnings, "refusals", "%srefused %d of the command's lines in all", s.label, s.refused.count)
	}
	return err
}

func (s *session) timeOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.Stream:
		s.cancel(evaluator.Failure{Err: fmt.Errorf("no end after %v", s.Timeout)})
	case s.open == 0 && !s.feedEnded && s.ctx.Err() == nil: // it waits for us
		s.timer.Reset(s.Timeout)
	default:
		s.cancel(evaluator.Failure{Err: fmt.Errorf("no result for %v", s.Timeout)})
	}
}

func (s *session) restartTimer() {
	if s.Stream && s.timer != nil {
		s.timer.Reset(s.Timeout)
	}
}

// Patience lets a command whose last result has completed the run end in its own way.
func (s *session) Patience(cause error) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(cause, errRunEnded) && s.open == 0 {
		return endPatience
	}
	return 0
}

// Grace is short where further results are of no use, or the command has had its time.
func (s *session) Grace(cause error) time.Duration {
	useless := errors.Is(cause, catalog.ErrNotLeased) || errors.Is(cause, errRunEnded) || errors.Is(cause, errFirstResults)
	if useless || errors.As(cause, new(evaluator.Failure)) {
		return evaluator.ShortGrace
	}
	return stopGrace
}

func (s *session) Answered() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.feedEnded && s.open == 0
}

func (s *session) Consume(stdout io.Reader) {
	// A read that fails is the end of the output, and the unanswered cases tell the rest.
	_ = result.ReadReplies(readerFunc(func(p []byte) (int, error) {
		s.writeJournal()
		s.awaitStorage(s.ctx)
		return stdout.Read(p)
	}), s.receive)
	s.writeJournal()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// receive takes one line of the command.
func (s *session) receive(line int, reply *result.Reply) (taken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reply.Stop != nil {
		s.noteStop(reply.Stop)
		return false
	}
	e := s.round.Enter(reply)
	s.warn(line, reply, e)
	s.noteReply(reply, e)
	if len(e.Entries) == 0 {
		return false
	}
	s.open -= e.Opened
	s.answers += e.Opened
	s.restartTimer()
	t := s.taskOf(e.Sheet)
	t.open -= e.Opened
	t.undecided -= e.Final
	s.noteOutput(t.job, len(reply.Output))
	if s.startup.accepted.Load() {
		if len(t.unwritten) == 0 {
			s.unwritten = append(s.unwritten, t)
		}
		for i := range e.Entries {
			t.unwritten = journal.AppendEntry(t.unwritten, &e.Entries[i])
		}
	}
	s.endIfDecided(t)
	return true
}

// noteStop ends the command's input. It is left to end by itself, since the results in flight are paid for.
func (s *session) noteStop(request canon.Value) {
	if s.stopRequest == nil {
		s.stopRequest = stopError(request)
	}
	if s.endFeeding != nil {
		s.endFeeding()
	}
}

func (s *session) warn(line int, reply *result.Reply, e result.Entered) {
	s.warnings.dropped(s.ctx, reply.Dropped)
	s.warnings.unscorable(s.ctx, reply, e)
	if e.Fault == nil {
		return
	}
	s.refused.add(line, e.Fault)
	if s.refused.count == 1 || errors.Is(e.Fault, result.ErrTooMuchText) {
		s.warnings.atMost(s.ctx, maxRefusalWarnings, "refused", "%srefused the command's line %d: %v", s.label, line, e.Fault)
	}
}

// writeJournal runs before each read, so that no result waits for a later one.
func (s *session) writeJournal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeJournalLocked()
}

func (s *session) writeJournalLocked() {
	for _, t := range s.unwritten {
		s.noteJournal(s.ctx, s.journal.Append(t.Index, t.unwritten))
		t.unwritten = t.unwritten[:0]
	}
	clear(s.unwritten)
	s.unwritten = s.unwritten[:0]
}

// endIfDecided ends a stream's task once no further line is due for it.
func (s *session) endIfDecided(t *task) {
	if s.Stream && t.next == len(t.samples) && t.undecided == 0 {
		s.endEarly(t, verdict{})
	}
}

// endEarly ends a task while the command goes on.
func (s *session) endEarly(t *task, v verdict) {
	s.writeJournalLocked()
	s.round.Forget(t.cases.Sheet)
	s.open -= t.open
	s.end(t, v)
	select {
	case s.shrunk <- struct{}{}:
	default:
	}
}
