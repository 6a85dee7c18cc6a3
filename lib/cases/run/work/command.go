package work

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"bobr/lib/fault"
)

// gracePeriod is how long a command has to print what it has after being told
// to stop, and how long its children have after it has ended.
const gracePeriod = 2 * time.Second

// Command is an evaluator: a program that reads cases and prints results.
type Command struct {
	Argv    []string
	Timeout time.Duration // for each start; 0 for none
	Stderr  io.Writer

	path string
}

// check looks the program up once, so that a mistyped name costs no chunk anything.
func (c *Command) check() (err error) {
	if c.Timeout < 0 {
		return fault.Usage.Errorf("the timeout must not be negative")
	}
	if c.path, err = exec.LookPath(c.Argv[0]); err != nil {
		return fault.Usage.Errorf("cannot run the command: %w", err).
			WithHint("name an executable program after --; write ./NAME for one in this directory")
	}
	return nil
}

// commandError says that the command itself ended badly.
type commandError struct{ error }

func (e commandError) Unwrap() error { return e.error }

// temporary reports whether the command asked to be tried again later.
func (e commandError) temporary() bool {
	const tempFail = 75
	exit, ok := errors.AsType[*exec.ExitError](e.error)
	return ok && exit.ExitCode() == tempFail
}

// feeder writes a command's input, a line at a time.
type feeder func(write func(line []byte) error) error

// dialogue is our side of one start of a command. Its functions run at the same time.
type dialogue struct {
	feed     feeder
	consume  func(stdout io.Reader)
	answered func() bool // consume has had all that was asked
}

// run starts the command in a process group of its own, and leaves none of that group behind.
func (c *Command) run(ctx context.Context, env []string, d dialogue) error {
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	cmd := exec.CommandContext(limited, c.path, c.Argv[1:]...)
	cmd.Args, cmd.Env, cmd.Stderr = c.Argv, append(os.Environ(), env...), c.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = gracePeriod
	feedErr, err := d.converse(cmd)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case feedErr != nil:
		return feedErr
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // the latter: a child kept its stderr open
		return nil
	case limited.Err() != nil:
		return commandError{fmt.Errorf("no end after %v", c.Timeout)}
	case cmd.Process == nil:
		return fault.Local.Errorf("cannot start the command: %w", err).
			WithHint("a script needs a #! line that names an installed interpreter, and no Windows line ends")
	}
	return commandError{err}
}

// converse returns the errors of feed and of the command.
func (d dialogue) converse(cmd *exec.Cmd) (feedErr, err error) {
	stdin, stdout, err := start(cmd)
	if err != nil {
		return nil, err
	}
	var streams sync.WaitGroup
	drained := make(chan struct{})
	streams.Go(func() { feedErr = feedAndClose(stdin, d.feed) })
	streams.Go(func() {
		defer close(drained)
		d.consume(stdout)
		_ = stdout.Close()
	})
	err = cmd.Wait()
	d.linger(drained)
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	_ = stdin.Close()
	// Only a process that left the group can still hold the pipe open.
	deadline := time.Now()
	if !d.answered() {
		deadline = deadline.Add(5 * gracePeriod)
	}
	_ = stdout.SetReadDeadline(deadline)
	streams.Wait()
	return feedErr, err
}

// linger waits for results that are still on their way through a child of the
// command, as after `exec > >(tee log)`. A child that only holds the pipe costs little.
func (d dialogue) linger(drained <-chan struct{}) {
	const step = 100 * time.Millisecond
	for range gracePeriod / step {
		select {
		case <-drained:
			return
		case <-time.After(step):
		}
		if d.answered() {
			return
		}
	}
}

// start returns our ends of the command's standard input and output. Those of
// exec.Cmd will not do: Wait closes them, or waits for whoever inherited them.
func start(cmd *exec.Cmd) (stdin, stdout *os.File, err error) {
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = theirIn.Close() }()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, stdin.Close())
	}
	defer func() { _ = theirOut.Close() }()
	cmd.Stdin, cmd.Stdout = theirIn, theirOut
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	return stdin, stdout, nil
}

var writers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 64<<10) }}

// feedAndClose does not hold it against a command that it stopped reading.
func feedAndClose(stdin *os.File, feed feeder) error {
	defer func() { _ = stdin.Close() }()
	w, _ := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	w.Reset(stdin)
	err := feed(func(line []byte) error {
		_, err := w.Write(line)
		return err
	})
	if w.Flush() != nil {
		return nil
	}
	return err
}
