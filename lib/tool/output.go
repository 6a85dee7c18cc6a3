package tool

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/term"

	"bobr/lib/fault"
)

// flushDelay is the longest that a line waits in the buffer.
const flushDelay = 10 * time.Millisecond

// output is stdout. A write error cancels the call, so that work stops when nobody reads it.
type output struct {
	console  *console
	cancel   context.CancelCauseFunc
	terminal bool

	mu      sync.Mutex
	buffer  *bufio.Writer
	pending bool // a flush is scheduled
	field   *fieldView
	table   *tableView
}

func newOutput(fields []string, table bool, console *console, cancel context.CancelCauseFunc) *output {
	o := &output{console: console, cancel: cancel, terminal: isTerminal(os.Stdout)}
	o.buffer = bufio.NewWriterSize(writerFunc(o.writeThrough), 64<<10)
	if len(fields) > 0 {
		o.field = &fieldView{names: fields, found: make([]bool, len(fields))}
	}
	if table {
		o.table = &tableView{width: TerminalWidth()}
	}
	return o
}

// TerminalWidth is the number of columns of stdout, or 0 unless it is a terminal.
func TerminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return max(0, width)
}

// UseTable acts as --table does, for a verb whose own flag asks for that. It comes before any output.
func (c *Call) UseTable() { c.out.table = &tableView{width: TerminalWidth()} }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Emit prints v, encoded by encoding/json, as one result line. It is safe for concurrent use.
func (c *Call) Emit(v any) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return c.EmitLines(line.Bytes())
}

// EmitLines prints one or more lines that are JSON already. The last newline is optional.
func (c *Call) EmitLines(lines []byte) error {
	o := c.out
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.field == nil && o.table == nil {
		return o.writeLine(bytes.TrimSuffix(lines, []byte("\n")))
	}
	for line := range bytes.Lines(lines) {
		if o.table != nil {
			o.table.add(line)
		} else if text, ok := o.field.pick(line); ok {
			if err := o.writeLine([]byte(text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stdout takes a payload or an explicit --format, unchanged.
func (c *Call) Stdout() io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		c.out.mu.Lock()
		defer c.out.mu.Unlock()
		return c.out.write(p)
	})
}

// Flush hands everything emitted so far to the reader. With --table it ends the current table.
func (c *Call) Flush() error { return c.out.flush(true) }

func (o *output) writeLine(line []byte) error {
	if o.terminal {
		line = []byte(Printable(string(line), "\n\t"))
	}
	if _, err := o.write(line); err != nil {
		return err
	}
	return o.buffer.WriteByte('\n')
}

func (o *output) write(p []byte) (int, error) {
	if !o.pending {
		o.pending = true
		// The buffer keeps a failure for the next write, and the call is cancelled by it.
		time.AfterFunc(flushDelay, func() { _ = o.flush(false) })
	}
	return o.buffer.Write(p)
}

func (o *output) writeThrough(p []byte) (n int, err error) {
	if o.terminal {
		n, err = o.console.writeTo(os.Stdout, p)
	} else {
		n, err = os.Stdout.Write(p)
	}
	if errors.Is(err, syscall.EPIPE) {
		err = Exit(exitPipeClosed)
	} else if err != nil {
		err = fault.Local.Errorf("%w", err)
	}
	if err != nil {
		o.cancel(err)
	}
	return n, err
}

func (o *output) flush(endTable bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending = false
	if endTable && o.table != nil {
		if err := o.table.drain(o.buffer); err != nil {
			return err
		}
	}
	return o.buffer.Flush()
}

func (o *output) close() error {
	if err := o.flush(true); err != nil {
		return err
	}
	if o.field != nil {
		return o.field.check()
	}
	return nil
}
