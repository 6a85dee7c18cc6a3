package dataset

import (
	"slices"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
)

// A Converter appends record i of a chunk to dst as a case: canonical, and nested no
// deeper than MaxDepth. The ordinal is the one that the case will have. It also returns the
// members of the case, in a slice that the next call may reuse.
type Converter func(dst []byte, c *feed.Chunk, i, ordinal int) ([]byte, []canon.Member, error)

// Fill turns b.Chunk into hashed cases. It drops the records that are at fault.
func (b *Block) Fill(convert Converter, limit int) (faults []error) {
	b.Reset()
	chunk := &b.Chunk
	b.sources = slices.Grow(b.sources, len(chunk.Data)+len(chunk.Records))
	for i, record := range chunk.Records {
		if err := b.addRecord(convert, i); err != nil {
			faults = append(faults, chunk.Blame(i, err))
			continue
		}
		last := len(b.Cases) - 1
		if len(b.Cases[last].Source) > limit {
			faults = append(faults, chunk.Blame(i, feed.TooLarge("case", limit)))
		}
		chunk.Records[last] = record
	}
	b.Hash()
	return faults
}

func (b *Block) addRecord(convert Converter, i int) error {
	if convert == nil {
		return b.Add(b.Chunk.Text(i))
	}
	sources, members, err := convert(append(b.sources, ','), &b.Chunk, i, b.First+i)
	if err != nil {
		return err
	}
	return b.accept(sources, members)
}
