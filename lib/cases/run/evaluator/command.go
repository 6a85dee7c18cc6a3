// Package evaluator runs the command that answers a run's cases, and tells one such command from another.
package evaluator

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"bobr/lib/cases/filter"
	"bobr/lib/fault"
)

// Descriptors is how many files a running command holds open in this process: two pipes and its own handle.
const Descriptors = 3

// maxStarting bounds the commands that are being started, each of which needs several more descriptors meanwhile.
const maxStarting = 4

// Command is a program that reads cases and prints results. It may be run many times, and several at once.
type Command struct {
	// Narrow makes the command wait rather than print far ahead of its reader, whose death would lose those results.
	Narrow bool

	argv     []string
	path     string
	starting chan struct{}
	reaper   reaper

	stderr      *os.File
	closeStderr func()
}

// New looks the program up once, so that a mistyped name costs no chunk anything. The caller must Close it.
func New(argv []string, stderr io.Writer) (*Command, error) {
	path, err := exec.LookPath(argv[0])
	if err != nil {
		return nil, fault.Usage.Errorf("cannot run the command: %w", err).
			WithHint("name an executable program after --; write ./NAME for one in this directory")
	}
	c := &Command{argv: argv, path: path, starting: make(chan struct{}, maxStarting)}
	c.stderr, c.closeStderr, err = asFile(stderr)
	return c, err
}

// asFile returns one file through which all the commands write to w.
func asFile(w io.Writer) (file *os.File, finish func(), err error) {
	if file, ok := w.(*os.File); ok {
		return file, func() {}, nil
	}
	if w == nil {
		w = io.Discard
	}
	source, file, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	var copier sync.WaitGroup
	copier.Go(func() { _, _ = io.Copy(w, source) })
	return file, func() {
		_ = file.Close()
		_ = source.SetReadDeadline(time.Now().Add(time.Second)) // a process that left its group may keep it open
		copier.Wait()
		_ = source.Close()
	}, nil
}

// Close follows the last Run.
func (c *Command) Close() {
	c.reaper.close()
	c.closeStderr()
}

// process is a command that has been started in a process group of its own.
// The pipes of exec.Cmd will not do: Wait closes them, or waits for whoever inherited them.
type process struct {
	*exec.Cmd
	stdin, stdout *os.File
	pipe          *filter.Pipe // stdout, if it is narrow
}

func (p *process) signal(signal syscall.Signal) { _ = syscall.Kill(-p.Process.Pid, signal) }

func (c *Command) start(env []string) (*process, error) {
	c.starting <- struct{}{}
	defer func() { <-c.starting }()
	c.reaper.start()
	theirIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirIn.Close() }()
	stdout, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer func() { _ = theirOut.Close() }()
	p := &process{stdin: stdin, stdout: stdout}
	if c.Narrow {
		p.pipe = filter.Narrow(stdout)
	}
	p.Cmd = &exec.Cmd{
		Path: c.path, Args: c.argv, Env: append(os.Environ(), env...),
		Stdin: theirIn, Stdout: theirOut, Stderr: c.stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := p.Start(); err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	c.reaper.watch(p.Process.Pid)
	return p, nil
}
