package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"math"
	"strconv"

	"bobr/lib/cases/input/feed"
)

// AppendLines appends b's cases as lines of native JSONL.
func (b *Block) AppendLines(dst []byte) []byte {
	for i := range b.Cases {
		dst = append(append(dst, b.Cases[i].Source...), '\n')
	}
	return dst
}

// appendMember appends the identities of one case, as a version's preimage lists them.
func appendMember(dst []byte, c *Case, ordinal int) []byte {
	dst = hex.AppendEncode(append(dst, `{"case_hash":"`...), c.Hash[:])
	dst = AppendUUID(append(dst, `","case_id":"`...), c.ID)
	dst = strconv.AppendInt(append(dst, `","case_ordinal":`...), int64(ordinal), 10)
	return append(dst, '}')
}

// Export passes emit the dataset as lines of native JSONL.
func (s *Source) Export(ctx context.Context, emit func(lines []byte) error) error {
	return s.export(ctx, s.Fields.AppendHeader(nil), (*Block).AppendLines, emit)
}

// ExportMembers passes emit a line for each case, with its case_hash, case_id and case_ordinal.
func (s *Source) ExportMembers(ctx context.Context, emit func(lines []byte) error) error {
	return s.export(ctx, nil, func(b *Block, dst []byte) []byte {
		for i := range b.Cases {
			dst = append(appendMember(dst, &b.Cases[i], b.First+i), '\n')
		}
		return dst
	}, emit)
}

// export emits nothing until the whole dataset has proved valid: further down a pipe, the
// start of it would pass for a smaller dataset.
func (s *Source) export(ctx context.Context, lines []byte, format func(*Block, []byte) []byte, emit func([]byte) error) error {
	spool, err := s.Scratch.Create()
	if err != nil {
		return err
	}
	defer spool.Close()
	_, err = s.Scan(ctx, func(b *Block) error {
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
