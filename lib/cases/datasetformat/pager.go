package datasetformat

import (
	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

// pageOverhead is what a page is taken to cost before its first entry.
const pageOverhead = 256

// Pager cuts a sequence of entries into pages greedily, by count and by size.
type Pager struct {
	Limits ref.Limits
	// Emit receives each full page: the range that it covers, and its entries
	// joined by commas, which are valid during the call.
	Emit func(covered Range, entries []byte) error

	covered Range
	count   int
	entries []byte
}

// Add appends the canonical text of an entry that covers r.
func (p *Pager) Add(r Range, entry []byte) error {
	if need := int64(pageOverhead + len(entry) + 1); need > p.Limits.PageBytes {
		return fault.Invalid.Errorf("a page needs %d bytes for one entry, but page_bytes is %d", need, p.Limits.PageBytes)
	}
	if p.count == p.Limits.PageEntries || int64(pageOverhead+len(p.entries)+len(entry)+1) > p.Limits.PageBytes {
		if err := p.Flush(); err != nil {
			return err
		}
	}
	if p.count == 0 {
		p.covered.Start = r.Start
	}
	p.covered.End, p.count, p.entries = r.End, p.count+1, append(append(p.entries, entry...), ',')
	return nil
}

// Flush emits the open page, if it has entries.
func (p *Pager) Flush() error {
	if p.count == 0 {
		return nil
	}
	entries := p.entries[:len(p.entries)-1]
	p.count, p.entries = 0, p.entries[:0]
	return p.Emit(p.covered, entries)
}
