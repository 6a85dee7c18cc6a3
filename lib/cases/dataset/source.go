package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"bobr/lib/canon"
	"bobr/lib/cases/input"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

// A Stream is a dataset from anywhere, a file or a catalog, whose cases can be read once, in order.
type Stream struct {
	Fields Fields
	Each   func(ctx context.Context, visit func(*Block) error) error
}

// Stream returns s as a Stream.
func (s *Source) Stream() Stream {
	return Stream{s.Fields, func(ctx context.Context, visit func(*Block) error) error {
		_, err := s.Scan(ctx, visit)
		return err
	}}
}

// A Source is a dataset whose fields are known and whose cases are still to be read,
// once, by Scan.
type Source struct {
	Fields  Fields
	Label   string // names the input in messages
	Size    int64  // of the input in bytes, for progress; 0 if unknown
	Options input.Options
	Records input.Reader
	io.Closer

	// NewConverter is nil if the records are native cases. It is called once per goroutine.
	NewConverter func() Converter
	// Finish, unless nil, reports a fault that shows only once every record has been converted.
	Finish func() error
}

// Scratch returns the space for temporary files that the source was opened with.
func (s *Source) Scratch() *scratch.Space { return cmp.Or(s.Options.Scratch, new(scratch.Space)) }

// A Converter appends record i of a chunk to dst as a case: canonical, and nested no
// deeper than MaxDepth. The ordinal is the one that the case will have. It also returns the
// members of the case, in a slice that the next call may reuse.
type Converter func(dst []byte, c *input.Chunk, i, ordinal int) ([]byte, []canon.Member, error)

// Open opens a native dataset in JSON, YAML or JSONL; "-" is standard input.
func Open(path string, options input.Options) (*Source, error) {
	f, err := input.Open(path, options)
	if err != nil {
		return nil, err
	}
	s, err := FromFile(f, options)
	if err != nil {
		_ = f.Close()
	}
	return s, err
}

// FromFile is Open for a file that is open already. The Source will close it.
func FromFile(f *input.File, options input.Options) (*Source, error) {
	var (
		document input.Document
		err      error
	)
	switch format := f.Format(casesKey); format {
	case input.JSONL:
		document, err = readHeader(f, cmp.Or(options.FieldsBytes, input.DefaultRecordBytes))
	case input.JSON:
		document, err = f.JSON(casesKey)
	case input.YAML:
		document, err = f.YAML(casesKey)
	default:
		err = notNative(f.Name, "its format is "+string(format), nil)
	}
	if err != nil {
		return nil, err
	}
	fields, err := ParseFields(document.Fields)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return &Source{Fields: fields, Label: f.Name, Size: f.Size(), Options: options, Records: document.Reader, Closer: f}, nil
}

func notNative(file, why string, sample canon.Value) error {
	return fault.Invalid.Errorf("%w", &input.ShapeError{Message: file + " is not a native dataset: " + why, Sample: sample}).
		WithHint("give bobr-ingest --input COLUMN to convert other records")
}

// readHeader reads the first line of JSONL.
func readHeader(f *input.File, limit int) (input.Document, error) {
	lines := f.Lines()
	var c input.Chunk
	if err := lines.One(&c, limit); errors.Is(err, io.EOF) {
		return input.Document{}, fault.Invalid.Errorf("%s is empty", f.Name)
	} else if err != nil {
		return input.Document{}, err
	}
	line, err := canon.Parse(c.Text(0))
	if err != nil {
		return input.Document{}, c.Blame(0, err)
	}
	var header struct {
		Schema string      `json:"schema"`
		Fields canon.Value `json:"fields"`
	}
	if line.Get("schema") == nil || line.Get("fields") == nil {
		return input.Document{}, notNative(f.Name, `its first line is not {"schema":"`+UploadSchema+`","fields":{…}}`, line)
	}
	if err = line.Decode(&header); err == nil && header.Schema != UploadSchema {
		err = fault.Invalid.Errorf("the schema is %.80q, not %q", header.Schema, UploadSchema)
	}
	if err != nil {
		return input.Document{}, c.Blame(0, err)
	}
	return input.Document{Reader: lines, Fields: header.Fields}, nil
}
