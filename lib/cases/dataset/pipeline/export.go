package pipeline

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"math"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/feed"
)

// Export passes emit the dataset as lines of native JSONL.
func (s *Source) Export(ctx context.Context, emit func(lines []byte) error) error {
	return s.export(ctx, s.Fields.AppendHeader(nil), (*dataset.Block).AppendLines, emit)
}

// ExportMembers passes emit a line for each case, with its case_hash, case_id and case_ordinal.
func (s *Source) ExportMembers(ctx context.Context, emit func(lines []byte) error) error {
	return s.export(ctx, nil, (*dataset.Block).AppendMembers, emit)
}

// export emits nothing until the whole dataset has proved valid: further down a pipe, the
// start of it would pass for a smaller dataset.
func (s *Source) export(ctx context.Context, lines []byte, format func(*dataset.Block, []byte) []byte, emit func([]byte) error) error {
	spool, err := s.Scratch.Create()
	if err != nil {
		return err
	}
	defer spool.Close()
	_, err = s.Scan(ctx, func(b *dataset.Block) error {
		lines = format(b, lines)
		_, err := spool.Write(lines)
		lines = lines[:0]
		return err
	})
	if err != nil {
		return err
	}
	spooled := bufio.NewScanner(spool.Reader())
	spooled.Buffer(make([]byte, feed.ChunkBytes), math.MaxInt)
	spooled.Split(func(data []byte, _ bool) (int, []byte, error) {
		if end := bytes.LastIndexByte(data, '\n') + 1; end > 0 {
			return end, data[:end], nil
		}
		return 0, nil, nil
	})
	for spooled.Scan() {
		if err := cmp.Or(context.Cause(ctx), emit(spooled.Bytes())); err != nil {
			return err
		}
	}
	return spooled.Err()
}
