package dataset

import (
	"context"
	"io"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/scratch"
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
	Records feed.Reader
	io.Closer

	CaseBytes int            // the size of the largest case
	Scratch   *scratch.Space // for temporary files

	// NewConverter is nil if the records are native cases. It is called once per goroutine.
	NewConverter func() Converter
	// Finish, unless nil, reports a fault that shows only once every record has been converted.
	Finish func() error
}

// A Converter appends record i of a chunk to dst as a case: canonical, and nested no
// deeper than MaxDepth. The ordinal is the one that the case will have. It also returns the
// members of the case, in a slice that the next call may reuse.
type Converter func(dst []byte, c *feed.Chunk, i, ordinal int) ([]byte, []canon.Member, error)
