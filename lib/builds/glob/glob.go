// Package glob matches whole manifest paths against patterns. The dialect works on bytes and
// gives "/" no special meaning for "*" and "?", so it is not that of path.Match.
//
// Matching never backtracks: it costs at most the pattern's length times the path's.
package glob

import "strings"

// Special lists the characters that make a text a pattern rather than a literal path.
const Special = "*?[]{}"

// Pattern is a compiled glob. It is safe for concurrent use.
type Pattern struct {
	text  string
	terms []term
}

type termKind uint8

const (
	literal      termKind = iota // exactly text
	oneByte                      // one byte of set
	anyBytes                     // any run of bytes
	anyDirs                      // nothing, or anything that ends in "/"
	alternatives                 // any one of choices
)

type term struct {
	kind    termKind
	text    string
	set     byteSet
	choices [][]term
}

type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b>>6]&(1<<(b&63)) != 0 }

func (s *byteSet) add(low, high byte) {
	for b := int(low); b <= int(high); b++ {
		s[b>>6] |= 1 << (b & 63)
	}
}

func (s byteSet) inverse() byteSet { return byteSet{^s[0], ^s[1], ^s[2], ^s[3]} }

// Match reports whether the pattern matches all of path.
func (p *Pattern) Match(path string) bool {
	if n := len(p.terms); n > 0 && p.terms[n-1].kind == literal && !strings.HasSuffix(path, p.terms[n-1].text) {
		return false
	}
	// offsets are the ascending places in path at which the next term may start.
	var room [128]int
	offsets := append(room[:0], 0)
	for i := range p.terms {
		if t := &p.terms[i]; t.kind == alternatives {
			offsets = t.stepAny(path, offsets)
		} else {
			offsets = t.step(path, offsets)
		}
		if len(offsets) == 0 {
			return false
		}
	}
	return offsets[len(offsets)-1] == len(path)
}

// MatchOrPrefix is Match, except that a pattern "P/**" also takes the path that is literally P.
func (p *Pattern) MatchOrPrefix(path string) bool {
	prefix, ok := strings.CutSuffix(p.text, "/**")
	return ok && prefix == path || p.Match(path)
}

// stepAny is step for alternatives, which do not nest.
func (t *term) stepAny(path string, starts []int) []int {
	var room [128]int
	var reachedRoom [128]bool
	reached := append(reachedRoom[:0], make([]bool, len(path)+1)...)
	for _, choice := range t.choices {
		offsets := append(room[:0], starts...)
		for i := 0; i < len(choice) && len(offsets) > 0; i++ {
			offsets = choice[i].step(path, offsets)
		}
		for _, end := range offsets {
			reached[end] = true
		}
	}
	ends := starts[:0]
	for end, ok := range reached {
		if ok {
			ends = append(ends, end)
		}
	}
	return ends
}

// step returns the offsets at which the term may end, given at least one at which it may start.
// It reuses the slice.
func (t *term) step(path string, starts []int) []int {
	ends := starts[:0]
	switch t.kind {
	case literal:
		for _, at := range starts {
			if strings.HasPrefix(path[at:], t.text) {
				ends = append(ends, at+len(t.text))
			}
		}
	case oneByte:
		for _, at := range starts {
			if at < len(path) && t.set.has(path[at]) {
				ends = append(ends, at+1)
			}
		}
	case anyBytes:
		for at := starts[0]; at <= len(path); at++ {
			ends = append(ends, at)
		}
	default:
		ends = afterDirs(path, starts)
	}
	return ends
}

// afterDirs returns starts, and every later offset that follows a slash.
func afterDirs(path string, starts []int) []int {
	var room [8]int
	pending := append(room[:0], starts...)
	ends := starts[:0]
	for at := pending[0]; at <= len(path); at++ {
		if len(pending) > 0 && pending[0] == at {
			pending = pending[1:]
			ends = append(ends, at)
		} else if path[at-1] == '/' {
			ends = append(ends, at)
		}
	}
	return ends
}
