package work

import (
	"bufio"
	"cmp"
	"context"
	"slices"
	"time"

	"bobr/lib/cases/run/plan"
	"bobr/lib/cases/run/result"
)

// A stream has at most this much sent and not settled. A command that then stays silent may be one
// that answers only at the end of its input. So its input ends, and it is started again for the rest.
const (
	windowSamples = 32 << 10
	windowBytes   = 32 << 20
	windowChunks  = 2048
	windowWait    = 2 * time.Second
)

// Feed sends the tasks' cases, and in a stream those of further chunks for as long as there are any.
func (s *session) Feed(ctx context.Context, stdin *bufio.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	s.endFeeding = cancel
	if s.stopRequest != nil {
		cancel()
	}
	s.mu.Unlock()
	fedAll := s.feed(ctx, stdin)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feedEnded, s.fedAll = true, fedAll
}

func (s *session) feed(ctx context.Context, stdin *bufio.Writer) bool {
	if !s.Stream {
		return s.send(ctx, s.tasks[0], s.questions, stdin)
	}
	for more := true; ctx.Err() == nil; {
		if t := s.nextTask(!more); t != nil {
			if !s.send(ctx, t, s.ask(t), stdin) {
				return false
			}
			continue
		}
		if !more {
			return true
		}
		more = s.awaitWindow(ctx) && s.adoptMore(ctx)
	}
	return false
}

func (s *session) adoptMore(ctx context.Context) bool {
	p, ok := s.takeMore(ctx)
	if ok {
		s.adopt(p)
	}
	return ok
}

// nextTask returns the first with cases to send. Those that were postponed come only at the end.
func (s *session) nextTask(atEnd bool) *task {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		if t.next < len(t.samples) && (atEnd || !t.postponed) {
			return t
		}
		if t.postponed {
			s.markSent(t, false)
		}
	}
	return nil
}

// ask notes that a task's unsent samples are about to be sent.
func (s *session) ask(t *task) []plan.Question {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == 0 {
		s.restartTimer()
	}
	sheet, samples := t.cases.Sheet, t.samples[t.next:]
	s.noteSent(sheet, samples)
	questions := make([]plan.Question, len(samples))
	for i, sample := range samples {
		bindings := s.round.Ask(sheet, sample)
		questions[i] = plan.Question{Sample: sample, Bindings: bindings}
		t.undecided += len(bindings)
		t.open += len(bindings)
		s.open += len(bindings)
	}
	t.next = len(t.samples)
	return questions
}

// send writes a task's questions, and reports whether the feeding may go on.
func (s *session) send(ctx context.Context, t *task, questions []plan.Question, stdin *bufio.Writer) bool {
	var writeErr error
	err := t.cases.Ask(ctx, questions, func(line []byte) error {
		_, writeErr = stdin.Write(line)
		return cmp.Or(writeErr, ctx.Err(), t.ctx.Err())
	})
	if writeErr != nil || ctx.Err() != nil || stdin.Flush() != nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !slices.Contains(s.tasks, t): // it has been answered meanwhile
	case err != nil && t.ctx.Err() == nil:
		s.unread, s.unreadErr = t, err
		return false
	case err != nil && s.Stream: // its lease is lost
		s.endEarly(t, verdict{incomplete: true})
	case s.Stream:
		s.markSent(t, true)
	}
	return err == nil || s.Stream
}

// awaitWindow reports whether there is room for another chunk, after waiting for as long as results come.
func (s *session) awaitWindow(ctx context.Context) bool {
	for seen := -1; ; {
		full, answers := s.trimWindow()
		if !full || answers == seen {
			return !full
		}
		select {
		case <-s.shrunk:
		case <-time.After(windowWait):
			if s.unstored.Load() < maxUnstored { // otherwise the silence is ours
				seen = answers
			}
		case <-ctx.Done():
			return false
		}
	}
}

// trimWindow makes room, if there is none, by ending the tasks that only
// wait for optional results, or for a valid line after a refused one.
func (s *session) trimWindow() (full bool, answers int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.windowFull() {
		for _, t := range slices.Clone(s.tasks) {
			if t.next == len(t.samples) && !slices.ContainsFunc(t.samples, t.wants) {
				s.endEarly(t, verdict{})
			}
		}
	}
	return s.windowFull(), s.answers
}

func (t *task) wants(sample result.Sample) bool { return t.cases.Sheet.Wanted(sample) != nil }

func (s *session) windowFull() bool {
	samples, bytes := 0, int64(0)
	for _, t := range s.tasks {
		samples += len(t.samples)
		bytes += t.cases.Bytes
	}
	return len(s.tasks) > 1 && (samples*s.Jobs >= windowSamples || bytes*int64(s.Jobs) >= windowBytes || len(s.tasks)*s.Jobs >= windowChunks)
}
