package filter

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// MaxLineBytes is the limit on a line of input.
const MaxLineBytes = 16 << 20

const readBytes = 64 << 10

// batch is the lines that one read brought, and the error that follows them: io.EOF at the end.
type batch struct {
	lines []*Line
	err   error
}

// reader parses JSON Lines as they arrive.
type reader struct {
	name    string
	text    *bufio.Reader
	parser  canon.Parser
	scratch []byte
	number  int
}

func newReader(in io.Reader, name string) *reader {
	text := bufio.NewReaderSize(in, readBytes)
	head, _ := text.Peek(3) // an error comes again at the next read
	mark, encoding := canon.ByteOrderMark(head)
	_, _ = text.Discard(mark) // those bytes are buffered
	if encoding != nil {
		text = bufio.NewReaderSize(canon.Decoded(text, encoding), readBytes)
	}
	return &reader{name: name, text: text}
}

// next waits for one line, and adds those that it can have without waiting.
func (r *reader) next() (b batch) {
	for {
		line, err := r.line()
		if line != nil && !line.isHeader() {
			b.lines = append(b.lines, line)
		}
		b.err = err
		buffered, _ := r.text.Peek(r.text.Buffered())
		if err != nil || bytes.IndexByte(buffered, '\n') < 0 {
			return b
		}
	}
}

// line returns nil for a blank line. The last line may come with io.EOF.
func (r *reader) line() (*Line, error) {
	r.number++
	text, readErr := r.readLine()
	if readErr != nil && !errors.Is(readErr, io.EOF) {
		return nil, readErr
	}
	text = bytes.TrimRight(text, " \t\r\n")
	if len(text) == 0 {
		return nil, readErr
	}
	object, err := r.parser.Append(make([]byte, 0, len(text)), text)
	if syntax, ok := errors.AsType[*canon.Error](err); ok {
		return nil, r.invalid("column %d: %s", syntax.Column, syntax.Reason)
	}
	if kind := canon.Value(object).Kind(); kind != canon.Object {
		return nil, r.invalid("a case is an object, not %v", kind)
	}
	return &Line{Number: r.number, object: object, members: slices.Clone(r.parser.Members())}, readErr
}

func (r *reader) readLine() ([]byte, error) {
	r.scratch = r.scratch[:0]
	for {
		piece, err := r.text.ReadSlice('\n')
		r.scratch = append(r.scratch, piece...)
		if len(r.scratch) > MaxLineBytes {
			return nil, fault.Invalid.Errorf("%s, line %d: longer than %d MiB", r.name, r.number, MaxLineBytes>>20)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return r.scratch, err
		}
	}
}

func (r *reader) invalid(format string, args ...any) error {
	return fault.Invalid.Errorf("%s, line %d: %w", r.name, r.number, fault.Invalid.Errorf(format, args...)).
		WithHint("the input is JSON Lines, a case on each line; bobr-ingest convert makes it from other formats and compressed files")
}
