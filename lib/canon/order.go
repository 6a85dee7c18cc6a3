package canon

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// span locates one member, `"name":value`, in the output.
type span struct {
	prefix            uint64 // see namePrefix
	start, colon, end int
	offset            int // of the name in the input
}

// namePrefix returns the first eight bytes of a member's name as a number. Names with
// different prefixes sort as those do, which settles most comparisons.
func (p *Parser) namePrefix(s *span) uint64 {
	// Most names have no escape, and can be read from the input in one word.
	if written := p.src[s.offset+1:]; len(written) > 8 {
		word := binary.LittleEndian.Uint64(written)
		length := bits.TrailingZeros64(specials(word)) / 8
		if length == 8 || written[length] == '"' {
			return bits.ReverseBytes64(word & (1<<(8*length) - 1))
		}
	}
	var padded [8]byte
	copy(padded[:], p.name(s).Bytes())
	return binary.BigEndian.Uint64(padded[:])
}

func (p *Parser) name(s *span) Value { return p.out[s.start:s.colon] }

func (p *Parser) less(a, b *span) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	return CompareStrings(p.name(a), p.name(b)) < 0
}

// reorder sorts the members that end the output, and reports whether their names differ.
func (p *Parser) reorder(spans []span) bool {
	start := spans[0].start
	p.sort(spans)
	for n := 1; n < len(spans); n++ {
		if a, b := &spans[n-1], &spans[n]; a.prefix == b.prefix && bytes.Equal(p.name(a), p.name(b)) {
			p.fail(max(a.offset, b.offset), "this member name is repeated in its object")
			return false
		}
	}
	p.scratch = append(p.scratch[:0], p.out[start:]...)
	out := p.out[:start]
	for n := range spans {
		if n > 0 {
			out = append(out, ',')
		}
		s := &spans[n]
		shift := len(out) - s.start
		out = append(out, p.scratch[s.start-start:s.end-start]...)
		s.start, s.colon, s.end = s.start+shift, s.colon+shift, s.end+shift
	}
	return true
}

// sort orders members by name. Plain integers sort several times faster than structs, so
// each member becomes one: its prefix, with its index in place of the lowest bits.
func (p *Parser) sort(spans []span) {
	indexMask := uint64(1)<<bits.Len(uint(len(spans))) - 1
	unsorted, keys := append(p.unsorted[:0], spans...), p.keys[:0]
	for i := range spans {
		keys = append(keys, spans[i].prefix&^indexMask|uint64(i))
	}
	slices.Sort(keys)
	for start, end := 0, 1; start < len(keys); start, end = end, end+1 {
		for end < len(keys) && keys[end]&^indexMask == keys[start]&^indexMask {
			end++
		}
		if end-start > 1 { // names that start alike
			slices.SortFunc(keys[start:end], func(a, b uint64) int {
				return CompareStrings(p.name(&unsorted[a&indexMask]), p.name(&unsorted[b&indexMask]))
			})
		}
	}
	for i, key := range keys {
		spans[i] = unsorted[key&indexMask]
	}
	p.unsorted, p.keys = unsorted, keys
}
