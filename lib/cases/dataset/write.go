package dataset

import (
	"context"
	"io"
)

// AppendLines appends b's cases as lines of native JSONL.
func (b *Block) AppendLines(dst []byte) []byte {
	for i := range b.Cases {
		dst = append(append(dst, b.Cases[i].Source...), '\n')
	}
	return dst
}

// WriteJSONL writes the dataset to w as native JSONL. Nothing is written until all of it has
// proved valid: a prefix would pass for a smaller dataset further down a pipe.
func (s *Source) WriteJSONL(ctx context.Context, w io.Writer) error {
	spool, err := s.Scratch().Create()
	if err != nil {
		return err
	}
	defer spool.Close()
	lines := s.Fields.AppendHeader(nil)
	_, err = s.Scan(ctx, func(b *Block) error {
		lines = b.AppendLines(lines)
		_, err := spool.Write(lines)
		lines = lines[:0]
		return err
	})
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, spool.Reader(), make([]byte, 256<<10))
	return err
}
