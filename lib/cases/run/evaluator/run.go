package evaluator

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"bobr/lib/cases/filter"
	"bobr/lib/fault"
)

// ShortGrace is how long a command's children have after it has ended.
const ShortGrace = 2 * time.Second

// Failure says that the command itself ended badly.
type Failure struct{ Err error }

func (f Failure) Error() string { return f.Err.Error() }
func (f Failure) Unwrap() error { return f.Err }

// Temporary reports whether the command asked to be tried again later.
func (f Failure) Temporary() bool { return f.exited(75) }

// Misused reports whether the command ended as programs and shells do for a mistake in the command line.
func (f Failure) Misused() bool { return f.exited(2, 126, 127) }

func (f Failure) exited(codes ...int) bool {
	exit, ok := errors.AsType[*exec.ExitError](f.Err)
	return ok && slices.Contains(codes, exit.ExitCode())
}

// Dialogue is our side of one start of a command. Its methods run at the same time.
type Dialogue interface {
	// Feed writes the command's input. Its context ends when the command does, or is told to.
	Feed(ctx context.Context, stdin *bufio.Writer)
	Consume(stdout io.Reader)
	// Answered reports whether Consume has had all that was asked.
	Answered() bool
	// Patience is how long the command may take to end by itself, before it is told to stop for that cause.
	Patience(cause error) time.Duration
	// Grace is how long the command may go on printing after it was told to stop for that cause.
	Grace(cause error) time.Duration
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// Run starts the command once, and leaves none of its process group behind.
// When the context ends, the command gets SIGTERM and the end of its input, and the error is the context's cause.
func (c *Command) Run(ctx context.Context, env []string, d Dialogue) error {
	p, err := c.start(env)
	if err != nil {
		return fault.Local.Errorf("cannot start the command: %w", err).
			WithHint("a script needs a #! line that names an installed interpreter, and no Windows line ends")
	}
	feeding, endFeeding := context.WithCancel(ctx)
	stdout, drained := &output{file: p.stdout, pipe: p.pipe}, make(chan struct{})
	var streams sync.WaitGroup
	streams.Go(func() { p.feed(feeding, d) })
	streams.Go(func() {
		defer close(drained)
		d.Consume(stdout)
		_ = p.stdout.Close()
	})
	killed := make(chan struct{})
	defer context.AfterFunc(ctx, func() { p.stop(d, context.Cause(ctx), killed) })()

	err = p.Wait()
	waitForChildren(ctx, d, stdout, drained)
	p.signal(syscall.SIGKILL)
	close(killed)
	c.reaper.forget(p.Process.Pid)
	endFeeding()
	_ = p.stdin.Close()
	stdout.expectEnd(d.Answered())
	streams.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return Failure{err}
	}
	return nil
}

// feed does not hold it against a command that it stopped reading.
func (p *process) feed(ctx context.Context, d Dialogue) {
	w, _ := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(p.stdin)
	d.Feed(ctx, w)
	_ = w.Flush()
	_ = p.stdin.Close()
}

// stop asks the process group to end, and kills it after the grace, unless killed is closed first.
func (p *process) stop(d Dialogue, cause error, killed <-chan struct{}) {
	outlasts := func(wait time.Duration) bool {
		select {
		case <-killed:
			return false
		case <-time.After(wait):
			return true
		}
	}
	if !outlasts(d.Patience(cause)) {
		return
	}
	p.signal(syscall.SIGTERM)
	_ = p.stdin.Close()
	if outlasts(d.Grace(cause)) {
		p.signal(syscall.SIGKILL)
	}
}

// waitForChildren waits for results that are still on their way through a child of the command, as
// after `exec > >(tee log)`, or when a signal has ended the shell of a pipeline before its filters.
// A child that only holds the pipe costs little.
func waitForChildren(ctx context.Context, d Dialogue, stdout *output, drained <-chan struct{}) {
	const step = 100 * time.Millisecond
	limit := ShortGrace
	for waited := time.Duration(0); waited < limit; {
		select {
		case <-drained:
			return
		case <-time.After(step):
		}
		if d.Answered() {
			return
		}
		if ctx.Err() != nil {
			limit = d.Grace(context.Cause(ctx))
		}
		if stdout.waiting.Load() { // otherwise the delay is ours
			waited += step
		}
	}
}

// output is a command's stdout.
type output struct {
	file    *os.File
	pipe    *filter.Pipe
	line    int // the bytes that were read of the current line
	waiting atomic.Bool
	timeout atomic.Int64 // for each read; 0 for none
}

func (o *output) Read(p []byte) (int, error) {
	o.waiting.Store(true)
	defer o.waiting.Store(false)
	o.setDeadline()
	n, err := o.file.Read(p)
	o.line += n
	if end := bytes.LastIndexByte(p[:n], '\n'); end >= 0 {
		o.line = n - end - 1
	}
	o.pipe.Fit(o.line)
	return n, err
}

func (o *output) setDeadline() {
	if timeout := o.timeout.Load(); timeout > 0 {
		_ = o.file.SetReadDeadline(time.Now().Add(time.Duration(timeout)))
	}
}

// expectEnd follows the death of the process group. Only a process that left it can still hold the pipe open.
func (o *output) expectEnd(answered bool) {
	timeout := 5 * ShortGrace
	if answered {
		timeout = time.Millisecond
	}
	o.timeout.Store(int64(timeout))
	o.setDeadline()
}
