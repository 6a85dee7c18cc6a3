// Package filtercli is what bobr-ask and bobr-score share: their input and output, and the flags of a model.
package filtercli

import (
	"bytes"
	"errors"
	"io"
	"os"

	"golang.org/x/term"

	"bobr/lib/cases/filter"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

// Options say how a filter is run.
type Options struct {
	Program string
	Step    filter.Step
	Jobs    int
	// Activity, such as "asking", marks a filter that makes calls. It shows progress, and reads a file
	// to its end before the first call, so that a fault in the last line costs nothing.
	Activity string
	// Drain has a pipe read on after an interruption; see filter.Filter.
	Drain bool
	// Narrow keeps few lines waiting in a pipe on stdout; see filter.Pipe.
	Narrow bool
	// PrintStop and Finish are those of filter.Filter.
	PrintStop func(line []byte) error
	Finish    bool
}

// Run runs a filter from the verb's operand, or stdin, to stdout.
func Run(c *tool.Call, options Options) error {
	in, err := c.Open(c.Arg(0))
	if err != nil {
		return err
	}
	defer in.Close()
	f := filter.Filter{Name: in.Name, Step: options.Step, Jobs: options.Jobs, Drain: options.Drain && !in.Regular}
	var pipe *filter.Pipe
	if options.Narrow {
		pipe = filter.Narrow(os.Stdout)
	}
	f.PrintStop, f.Finish = options.PrintStop, options.Finish
	f.Print = func(lines []byte) error {
		pipe.Fit(bytes.IndexByte(lines, '\n') + 1)
		err := c.EmitLines(lines)
		if err != nil || c.Bool("table") { // a flush would end the table
			return err
		}
		return c.Flush()
	}
	if f.PrintStop != nil || !c.Bool("table") && !c.IsSet("field") && !term.IsTerminal(int(os.Stdout.Fd())) {
		f.Program = options.Program // a stop line is for the next command; a person has stderr
	}
	if options.Activity != "" && !f.Drain { // in a pipe, the command before this one has the display
		f.Progress = observe.Start(c.Ctx, options.Activity, 0, 0)
		defer f.Progress.Done()
	}
	if options.Activity != "" && in.Regular {
		if err := check(f, in); err != nil {
			return err
		}
	}
	err = f.Run(c.Ctx, in.File) // not in, which a signal would cut off
	if _, upstream := errors.AsType[*filter.Stop](err); upstream && !in.Regular {
		return tool.Exit(tool.ExitCode(err)) // that command has told the user why
	}
	if !errors.Is(err, filter.ErrEmpty) {
		return err
	}
	if in.File == os.Stdin || c.Bool("allow-empty") {
		return c.Empty()
	}
	return fault.Invalid.Errorf("%s holds no case", in.Name)
}

func check(f filter.Filter, in *tool.Input) error {
	start, err := in.File.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	calls, err := f.Check(in)
	if err != nil {
		return err
	}
	f.Progress.TotalItems.Store(calls)
	_, err = in.File.Seek(start, io.SeekStart)
	return err
}
