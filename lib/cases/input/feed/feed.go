// Package feed is how records get from any reader of files to a scan: in chunks, each record with
// its place. Cutting them is cheap and sequential; they are parsed later, on any goroutine.
package feed

import (
	"errors"
	"fmt"

	"bobr/lib/canon"
	"bobr/lib/fault"
)

// ChunkBytes is the usual size of a Chunk: small enough to stay in a core's cache.
const ChunkBytes = 256 << 10

// ChunkRecords is the most that a Chunk has. Each costs hundreds of bytes as a case, however short it is.
const ChunkRecords = 2048

// DefaultRecordBytes is the size of the largest record, unless a flag says otherwise.
const DefaultRecordBytes = 8 << 20

// SizeHint says what to do about a record that is too large.
const SizeHint = "bobr-ingest --batch-bytes raises the limit"

const encodingHint = "save the file as UTF-8, or name its encoding to bobr-ingest, as in --encoding windows-1252"

// A Reader cuts a file into records.
type Reader interface {
	// Next refills c with one record or more. After the last it returns io.EOF.
	Next(c *Chunk) error
}

// A Chunk is a run of records from one file. Its memory is reused from one Next to the next.
type Chunk struct {
	File    string
	Data    []byte
	Records []Record

	// Generated is set if the records are JSON that the Reader made, rather than the file's own text.
	Generated bool
	// Canonical is set if they are canonical objects, which need no parsing.
	Canonical bool
	// Decode, unless nil, appends a record to dst as a canonical JSON object. It is safe
	// for concurrent use. Without it the records are JSON text.
	Decode func(dst, record []byte) ([]byte, error)

	Newline byte // what ends the lines of the file
}

// A Record lies at Data[Start:End] of its chunk, and at Line and Column of its file.
type Record struct {
	Start, End   int
	Line, Column int
}

// Reset empties c for records of the named file.
func (c *Chunk) Reset(file string) {
	*c = Chunk{File: file, Data: c.Data[:0], Records: c.Records[:0]}
}

// Full reports whether c should take no more records.
func (c *Chunk) Full() bool { return len(c.Data) >= ChunkBytes || len(c.Records) >= ChunkRecords }

// Text returns record i.
func (c *Chunk) Text(i int) []byte { return c.Data[c.Records[i].Start:c.Records[i].End] }

// Place returns where record i starts.
func (c *Chunk) Place(i int) Place {
	return Place{c.File, c.Records[i].Line, c.Records[i].Column, c.Newline}
}

// Blame returns err as an *Error about record i.
func (c *Chunk) Blame(i int, err error) error {
	if c.Generated {
		return c.Place(i).Blame(nil, err)
	}
	return c.Place(i).Blame(c.Text(i), err)
}

// Place is a position in a file. A file without lines has a row in Line, and no Column.
type Place struct {
	File         string
	Line, Column int

	Newline byte // what ends the file's lines, where Blame has text to count in
}

// Position is the place without its file.
func (p Place) Position() string {
	if p.Column == 0 {
		return fmt.Sprintf("row %d", p.Line)
	}
	return fmt.Sprintf("line %d, column %d", p.Line, p.Column)
}

func (p Place) String() string { return p.File + ": " + p.Position() }

// After returns the place that follows text, which starts at p.
func (p Place) After(text []byte) Place {
	p.Line, p.Column = canon.Advance(p.Line, p.Column, text, p.Newline)
	return p
}

// Blame places an error about the text that starts at p. A *canon.Error with a position
// of its own counts from there.
func (p Place) Blame(text []byte, err error) error {
	if inner, ok := errors.AsType[*canon.Error](err); ok && inner.Path == "" {
		p = p.After(text[:min(inner.Offset, len(text))])
		hint := inner.Hint
		if inner.Reason == canon.NotUTF8 {
			hint = encodingHint
		}
		err = &canon.Error{Reason: inner.Reason, Hint: hint}
	}
	return &Error{p, err}
}

// Error is a fault at a known place.
type Error struct {
	Place
	Err error
}

func (e *Error) Error() string { return fmt.Sprintf("%v: %v", e.Place, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// TooLarge is the error for a record, or the case made of it, that is past the limit.
func TooLarge(what string, limit int) *fault.Error {
	return fault.Invalid.Errorf("the %s is larger than the limit of %d bytes", what, limit).WithHint(SizeHint)
}
