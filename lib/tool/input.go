package tool

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

// Input is a file or stdin. Reading it stops when the call is cancelled.
type Input struct {
	Name    string   // for messages: the path as typed, or "stdin"
	File    *os.File // for Stat, ReadAt and Seek
	Regular bool     // a regular file, not a pipe or a terminal
	ctx     context.Context
}

// Open opens a file that the user named. "-" is stdin, and so is "", which stands
// for an operand left out and is a usage error when stdin is a terminal.
func (c *Call) Open(path string) (*Input, error) {
	in := &Input{Name: "stdin", File: os.Stdin, ctx: c.Ctx}
	if path == "" && isTerminal(os.Stdin) {
		return nil, fault.Usage.Errorf("nothing was given, as an argument or on stdin")
	}
	if path != "" && path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fault.Invalid.Errorf("%w", err).WithHint("check the path")
		}
		in.Name, in.File = path, file
	}
	info, err := in.File.Stat()
	if err == nil && info.IsDir() {
		err = fault.Invalid.Errorf("%s is a directory, not a file", in.Name)
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	in.Regular = info.Mode().IsRegular()
	return in, nil
}

func (in *Input) Read(p []byte) (int, error) {
	for in.ctx.Err() == nil {
		if in.Regular || in.ready() {
			return in.File.Read(p)
		}
	}
	return 0, context.Cause(in.ctx)
}

// ready waits a moment for input; a blocking read could not be cancelled.
func (in *Input) ready() bool {
	const patienceMs = 100
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(in.File.Fd()), Events: unix.POLLIN}}, patienceMs)
	return n > 0 || err != nil && !errors.Is(err, unix.EINTR)
}

// Stat lets a reader size its buffer.
func (in *Input) Stat() (fs.FileInfo, error) { return in.File.Stat() }

// Close closes a file, but leaves stdin open.
func (in *Input) Close() error {
	if in.File == os.Stdin {
		return nil
	}
	return in.File.Close()
}

var _ fs.File = (*Input)(nil)
