// Package filter runs a command that reads a case on each line and prints a line for each, such
// as bobr-ask and bobr-score. It sees to it that what was paid for is printed at once, and is
// still printed when the command is stopped.
package filter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"bobr/lib/observe"
)

const (
	// maxActiveBytes bounds the lines whose calls are under way, so that huge cases run a few at a time.
	maxActiveBytes = 16 << 20
	// drainWait is how long an interrupted filter waits for the one before it to say that it is stopping too.
	drainWait = 2 * time.Second
	// noticeAfter is how long a stopped filter waits for its calls before it says so.
	noticeAfter = time.Second
)

// ErrEmpty is returned for an input without cases.
var ErrEmpty = errors.New("the input holds no case")

// A Step handles a line. It returns either the text to print, or a Call that will. An error stops the filter.
type Step func(*Line) ([]byte, Call, error)

// A Call is slow work for one line. Once ctx has ended it starts nothing new, but still returns what
// is under way. An error stops the filter.
type Call func(ctx context.Context) ([]byte, error)

// Filter is a Step between an input and an output.
type Filter struct {
	Program string // named in a stop line; "" prints no stop line
	Name    string // of the input, for messages
	Step    Step
	Jobs    int // the most Calls at once

	// Print hands lines to the reader. It is called concurrently, and a Call keeps its place among
	// Jobs until it returns, so answers cannot pile up behind a slow reader.
	Print func(lines []byte) error

	// PrintStop, if set, gets the stop line in place of Print.
	PrintStop func(line []byte) error

	// Finish makes a filter whose reader has gone wait for its calls, since they keep their answers elsewhere too.
	Finish bool

	// Drain makes an interrupted filter read on, since the command before it is printing paid answers.
	Drain bool

	Progress *observe.Task // counts the Calls that have ended; may be nil
}

// Check reads a whole input and counts its Calls, making none. It stops, as Run would, at the first fault in a line.
func (f Filter) Check(in io.Reader) (calls int64, err error) {
	defer func() {
		if err != nil && f.Program != "" {
			_ = f.printStop(err) // the fault is the error to report
		}
	}()
	for lines := newReader(in, f.Name); ; {
		b := lines.next()
		for _, line := range b.lines {
			if line.stop() != nil {
				continue
			}
			_, call, err := f.step(line)
			if err != nil {
				return 0, err
			}
			if call != nil {
				calls++
			}
		}
		if errors.Is(b.err, io.EOF) {
			return calls, nil
		}
		if b.err != nil {
			return 0, b.err
		}
	}
}

func (f Filter) printStop(cause error) error {
	if f.PrintStop != nil {
		return f.PrintStop(stopLine(f.Program, cause))
	}
	return f.Print(stopLine(f.Program, cause))
}

func (f Filter) step(line *Line) ([]byte, Call, error) {
	text, call, err := f.Step(line)
	if err != nil {
		return nil, nil, fmt.Errorf("%s, line %d: %w", f.Name, line.Number, err)
	}
	return text, call, nil
}

// Run handles every line, and returns the first cause of a stop: a *Stop if that came down the pipe.
// The end of ctx is an interruption. After a stop it may leave a read of in behind, and after a
// failed Print, without Finish, also the calls in flight, whose answers nobody would read.
func (f Filter) Run(ctx context.Context, in io.Reader) error {
	r := &run{Filter: f, interrupt: ctx, slots: semaphore.NewWeighted(maxActiveBytes), idle: make(chan func()), broken: make(chan struct{})}
	r.active, r.halt = context.WithCancel(context.WithoutCancel(ctx))
	defer r.halt()
	interrupted := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		if !f.Drain {
			r.halt()
		}
		r.announce(context.Cause(ctx))
	})
	r.readAll(in)
	r.awaitCalls()
	if !unwatch() {
		<-interrupted
	} else if ctx.Err() != nil { // it came too late for the watcher, but lines may have been skipped
		r.announce(context.Cause(ctx))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cause == nil && r.cases == 0 {
		return ErrEmpty
	}
	return r.cause
}

// run is the state of one Filter.Run.
type run struct {
	Filter
	interrupt context.Context
	active    context.Context // ends when no further call may start
	halt      context.CancelFunc
	slots     *semaphore.Weighted
	calls     sync.WaitGroup
	idle      chan func() // read by the goroutines that have no call

	cases           int
	upstreamStopped bool

	mu        sync.Mutex
	cause     error
	broken    chan struct{} // closed when Print has failed
	breakOnce sync.Once
}

func (r *run) readAll(in io.Reader) {
	batches := make(chan batch)
	go func() {
		for lines := newReader(in, r.Name); ; {
			b := lines.next()
			select {
			case batches <- b:
			case <-r.active.Done():
				return
			}
			if b.err != nil {
				return
			}
		}
	}()
	for patience := drainWait; ; {
		b, ok := r.receive(batches, &patience)
		if !ok {
			return
		}
		err := r.handle(b)
		if err == nil {
			continue
		}
		if !errors.Is(err, io.EOF) {
			r.stop(err)
		}
		return
	}
}

// receive waits for a batch. After an interruption the waiting is taken off patience, unless the
// command before this one has said that it is stopping: then the input is sure to end.
func (r *run) receive(batches <-chan batch, patience *time.Duration) (batch, bool) {
	interrupted := r.interrupt.Done()
	if r.upstreamStopped {
		interrupted = nil
	}
	if r.interrupt.Err() == nil || r.upstreamStopped {
		select {
		case b := <-batches:
			return b, true
		case <-r.active.Done():
			return batch{}, false
		case <-interrupted:
		}
	}
	started := time.Now()
	select {
	case b := <-batches:
		*patience -= time.Since(started)
		return b, true
	case <-r.active.Done():
	case <-time.After(*patience):
	}
	return batch{}, false
}

// handle takes every line of a batch through the Step before it starts any Call, so that a fault
// in one of them costs nothing.
func (r *run) handle(b batch) error {
	type pending struct {
		line *Line
		call Call
	}
	var (
		ready   []byte
		waiting []pending
		stepErr error
	)
	for _, line := range b.lines {
		if stop := line.stop(); stop != nil {
			r.upstreamStopped = true
			r.announce(stop)
			continue
		}
		r.cases++
		text, call, err := r.step(line)
		if err != nil {
			stepErr = err
			break
		}
		ready = append(ready, text...)
		if call != nil {
			waiting = append(waiting, pending{line, call})
		}
	}
	r.print(ready)
	if stepErr != nil || b.err != nil && !errors.Is(b.err, io.EOF) {
		return cmp.Or(stepErr, b.err)
	}
	for _, p := range waiting {
		paid := p.line.Get("usage") != nil
		if paid || r.interrupt.Err() == nil {
			r.start(p.line, p.call)
		}
	}
	return b.err
}

// start waits for a place among Jobs, and runs call there.
func (r *run) start(line *Line, call Call) {
	weight := int64(min(max(len(line.object), maxActiveBytes/max(r.Jobs, 1)), maxActiveBytes))
	if r.slots.Acquire(r.active, weight) != nil {
		return
	}
	r.dispatch(func() {
		defer r.slots.Release(weight)
		text, err := call(r.active)
		if err != nil && r.active.Err() == nil {
			r.stop(err)
		}
		r.print(text)
		if r.Progress != nil && err == nil {
			r.Progress.Add(1, 0)
		}
	})
}

// dispatch prefers a goroutine that has finished a call, since a new one must grow its stack again.
func (r *run) dispatch(work func()) {
	select {
	case r.idle <- work:
	default:
		r.calls.Go(func() {
			work()
			for more := range r.idle {
				more()
			}
		})
	}
}

func (r *run) awaitCalls() {
	close(r.idle)
	done := make(chan struct{})
	go func() {
		r.calls.Wait()
		close(done)
	}()
	halted := r.active.Done()
	var notice <-chan time.Time
	for {
		select {
		case <-done:
			return
		case <-r.broken:
			return
		case <-halted:
			halted, notice = nil, time.After(noticeAfter)
		case <-notice:
			observe.Infof(r.interrupt, "waiting for the calls in flight, which are paid for; a second Ctrl-C abandons them")
		}
	}
}

// stop lets no further call start.
func (r *run) stop(cause error) {
	r.halt()
	r.announce(cause)
}

// announce records the first cause of a stop, and tells the next command of it.
func (r *run) announce(cause error) {
	if r.record(cause) && r.Program != "" {
		r.notePrinted(r.printStop(cause))
	}
}

func (r *run) record(cause error) (first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cause != nil {
		return false
	}
	r.cause = cause
	return true
}

func (r *run) print(lines []byte) {
	if len(lines) > 0 {
		r.notePrinted(r.Print(lines))
	}
}

func (r *run) notePrinted(err error) {
	if err == nil {
		return
	}
	r.halt()
	r.record(err)
	if !r.Finish {
		r.breakOnce.Do(func() { close(r.broken) })
	}
}
