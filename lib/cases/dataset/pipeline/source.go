// Package pipeline takes the records of files to validated canonical cases, in order, on all
// processors, and checks what spans the whole dataset.
package pipeline

import (
	"context"
	"io"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/scratch"
)

// A Stream is a dataset from anywhere, a file or a catalog, whose cases can be read once, in order.
type Stream struct {
	Fields dataset.Fields
	Each   func(ctx context.Context, visit func(*dataset.Block) error) error
}

// Stream returns s as a Stream.
func (s *Source) Stream() Stream {
	return Stream{s.Fields, func(ctx context.Context, visit func(*dataset.Block) error) error {
		_, err := s.Scan(ctx, visit)
		return err
	}}
}

// A Source is a dataset whose fields are known and whose cases are still to be read,
// once, by Scan.
type Source struct {
	Fields  dataset.Fields
	Label   string // names the input in messages
	Size    int64  // of the input in bytes, for progress; 0 if unknown
	Records feed.Reader
	io.Closer

	CaseBytes int            // the size of the largest case
	Scratch   *scratch.Space // for temporary files

	// NewConverter is nil if the records are native cases. It is called once per goroutine.
	NewConverter func() dataset.Converter
	// Finish, unless nil, reports a fault that shows only once every record has been converted.
	Finish func() error
}
