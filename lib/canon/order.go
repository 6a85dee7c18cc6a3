package canon

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// fewMembers is the size up to which an object is sorted by insertion.
const fewMembers = 16

// span locates one member, `"name":value`, in the output.
type span struct {
	prefix            uint64 // see namePrefix
	start, colon, end int
	offset            int // of the name in the input
}

// namePrefix returns the first eight bytes of a string's text as a number. Names with
// different prefixes sort as those do, which settles most comparisons.
func namePrefix(name Value) (prefix uint64) {
	text := name.Bytes()
	if len(text) >= 8 {
		return binary.BigEndian.Uint64(text)
	}
	for i, c := range text {
		prefix |= uint64(c) << (56 - 8*i)
	}
	return prefix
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
	p.sort(spans, 0)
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

// sort orders members by name. Many are first dealt into buckets by one byte of their
// prefixes, of which they share those before it.
func (p *Parser) sort(spans []span, shared int) {
	switch {
	case len(spans) <= fewMembers:
		for i := 1; i < len(spans); i++ {
			for j := i; j > 0 && p.less(&spans[j], &spans[j-1]); j-- {
				spans[j], spans[j-1] = spans[j-1], spans[j]
			}
		}
	case shared == 8:
		slices.SortFunc(spans, func(a, b span) int { return CompareStrings(p.name(&a), p.name(&b)) })
	default:
		start := 0
		for _, end := range p.deal(spans, 56-8*shared) {
			if end > start+1 {
				p.sort(spans[start:end], shared+1)
			}
			start = end
		}
	}
}

// deal orders spans by the byte of their prefixes at shift, and returns where each value's end.
func (p *Parser) deal(spans []span, shift int) (ends [256]int) {
	for i := range spans {
		ends[byte(spans[i].prefix>>shift)]++
	}
	total := 0
	for value, count := range ends {
		ends[value], total = total, total+count
	}
	p.undealt = append(p.undealt[:0], spans...)
	for _, s := range p.undealt {
		next := &ends[byte(s.prefix>>shift)]
		spans[*next] = s
		*next++
	}
	return ends
}
