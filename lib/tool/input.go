package tool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"bobr/lib/fault"
)

// maxOperandLine bounds one line of chained input.
const maxOperandLine = 16 << 20

// errNothingToDo ends a verb with success: stdin was empty and --allow-empty was given.
var errNothingToDo = errors.New("nothing to do")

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

// Arg returns operand i of the command line, or "" if it was left out.
func (c *Call) Arg(i int) string {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return ""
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

// Empty is the result of a verb whose stdin held nothing: an error unless --allow-empty.
func (c *Call) Empty() error {
	if c.Bool("allow-empty") {
		return errNothingToDo
	}
	return fault.Invalid.Errorf("stdin is empty").
		WithHint("look for a failure earlier in the pipe, or pass --allow-empty if nothing is a valid answer")
}

// EachOperand calls do with each argument or, given none or "-", with each line
// of stdin as it arrives. A line is a bare value, or a JSON object that another
// command printed, of which the first of fields that it has is taken.
func (c *Call) EachOperand(do func(operand string) error, fields ...string) error {
	args := c.Args
	if len(args) == 0 {
		return c.eachLine("", do, fields)
	}
	for _, arg := range args {
		var err error
		if arg == "-" {
			err = c.eachLine(arg, do, fields)
		} else {
			err = do(arg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Operands collects what EachOperand yields.
func (c *Call) Operands(fields ...string) ([]string, error) {
	var all []string
	err := c.EachOperand(func(operand string) error {
		all = append(all, operand)
		return nil
	}, fields...)
	return all, err
}

// Operand is Operands for a verb that takes exactly one; repeats of it count once.
func (c *Call) Operand(fields ...string) (string, error) {
	var only string
	err := c.EachOperand(func(operand string) error {
		if only != "" && only != operand {
			return fault.Usage.Errorf("one operand is needed, but several were given: %q, %q", only, operand)
		}
		only = operand
		return nil
	}, fields...)
	return only, err
}

func (c *Call) eachLine(stdin string, do func(string) error, fields []string) error {
	in, err := c.Open(stdin)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(readerFunc(func(p []byte) (int, error) {
		if err := c.out.flush(false); err != nil { // answer before waiting for the next question
			return 0, err
		}
		return in.Read(p)
	}))
	lines.Buffer(nil, maxOperandLine)
	empty := true
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		empty = false
		operand, ok := operandOf(line, fields)
		if !ok {
			return fault.Invalid.Errorf("stdin, line %d: not a JSON object with the field %s", number, strings.Join(fields, " or "))
		}
		if err := do(operand); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.Invalid.Errorf("stdin, line %d: longer than %d MiB", number, maxOperandLine>>20)
	}
	if lines.Err() == nil && empty {
		return c.Empty()
	}
	return lines.Err()
}

func operandOf(line []byte, fields []string) (string, bool) {
	if line[0] != '{' {
		return unquoted(line), true
	}
	for _, field := range fields {
		if value, ok := lookup(line, field); ok && string(value) != "null" {
			return unquoted(value), true
		}
	}
	return "", false
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

var _ fs.File = (*Input)(nil)
