// Package canon is the toolkit's one reader of JSON and YAML and its one writer of
// canonical JSON: no whitespace, members sorted by their UTF-8 names, the fewest
// escapes, exact integers and shortest floats. Equal values have equal bytes, so
// whatever is hashed passes through here.
//
// Reading is strict. Invalid UTF-8, lone surrogates, repeated names and numbers that
// would lose their value are errors, where encoding/json repairs or rounds them.
package canon

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// MaxDepth is how deep arrays and objects may nest.
const MaxDepth = 127

// Parse checks that src is one JSON value and returns its canonical form in new memory.
func Parse(src []byte) (Value, error) {
	var p Parser
	return p.Append(make([]byte, 0, len(src)), src)
}

// A Parser canonicalises JSON in one pass, reusing its buffers from call to call.
// The zero value is ready; it is not safe for concurrent use.
type Parser struct {
	MaxDepth int // a limit lower than the package's; 0 for none

	src     []byte
	out     []byte
	spans   []span // the members of each object that is open, and in the end of the outermost
	members []Member
	err     *Error

	// Reused while an object is sorted.
	scratch  []byte
	unsorted []span
	keys     []uint64
}

// failed is what the parsing methods return in place of the next offset.
const failed = -1

// Append appends the canonical form of src to dst. Errors are of type *Error, and
// leave dst as long as it was.
func (p *Parser) Append(dst, src []byte) ([]byte, error) {
	p.src, p.out, p.spans = src, dst, p.spans[:0]
	wellFormed := p.document()
	if !IsUTF8(src) {
		// Of two faults the earlier is reported, since it may be the cause of the other.
		if offset := firstInvalid(src); wellFormed || offset <= p.err.Offset {
			p.failWithHint(offset, NotUTF8, utf8Hint)
		}
	} else if wellFormed {
		return p.out, nil
	}
	p.spans = p.spans[:0]
	p.err.Line, p.err.Column = Advance(1, 1, src[:p.err.Offset], '\n')
	return dst, p.err
}

// document reads all of p.src, whatever its encoding, and reports whether it is one value.
func (p *Parser) document() bool {
	i := p.value(skipSpace(p.src, 0), 0)
	if i == failed {
		return false
	}
	i = skipSpace(p.src, i)
	if i == len(p.src) {
		return true
	}
	reason := "unexpected text after the JSON value"
	if name := Lookalike(p.src[i:]); name != "" {
		reason += ": " + name
	}
	p.fail(i, reason)
	return false
}

// Members returns the sorted members of the object that Append last wrote, without
// reading it again; none if that was another kind of value. They point into Append's
// result, and the slice is reused by the next call.
func (p *Parser) Members() []Member {
	p.members = p.members[:0]
	for _, s := range p.spans {
		p.members = append(p.members, Member{
			Name:  Value(p.out[s.start:s.colon]).Bytes(),
			Value: p.out[s.colon+1 : s.end : s.end],
		})
	}
	return p.members
}

func (p *Parser) fail(offset int, reason string) int {
	return p.failWithHint(offset, reason, "")
}

func (p *Parser) failWithHint(offset int, reason, hint string) int {
	if offset >= len(p.src) {
		offset, reason, hint = len(p.src), "the JSON text ends too early", ""
	}
	p.err = &Error{Offset: offset, Reason: reason, Hint: hint}
	return failed
}

func skipSpace(src []byte, i int) int {
	for i < len(src) && src[i] <= ' ' && (src[i] == ' ' || src[i] == '\n' || src[i] == '\r' || src[i] == '\t') {
		i++
	}
	return i
}

// at returns src[i], or 0 past the end.
func at(src []byte, i int) byte {
	if uint(i) < uint(len(src)) {
		return src[i]
	}
	return 0
}

// value reads the value at i, which lies inside depth containers.
func (p *Parser) value(i, depth int) int {
	switch c := at(p.src, i); c {
	case '"':
		return p.text(i)
	case '{', '[':
		if limit := cmp.Or(p.MaxDepth, MaxDepth); depth >= limit {
			return p.fail(i, fmt.Sprintf("arrays and objects nest more than %d deep", limit))
		}
		if c == '{' {
			return p.object(i, depth+1)
		}
		return p.array(i, depth+1)
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return p.number(i)
	case 't':
		return p.word(i, "true")
	case 'f':
		return p.word(i, "false")
	case 'n':
		return p.word(i, "null")
	}
	return p.noValue(i)
}

func (p *Parser) word(i int, word string) int {
	end := i + len(word)
	if end > len(p.src) || string(p.src[i:end]) != word {
		return p.noValue(i)
	}
	p.out = append(p.out, word...)
	return end
}

// noValue names the usual reasons why no value starts at i.
func (p *Parser) noValue(i int) int {
	rest := bytes.TrimPrefix(p.src[min(i, len(p.src)):], []byte("-"))
	if bytes.HasPrefix(rest, []byte("NaN")) || bytes.HasPrefix(rest, []byte("Infinity")) {
		return p.failWithHint(i, "NaN and Infinity are not JSON", "write null or a string instead")
	}
	return p.expected(i, "a JSON value")
}

func (p *Parser) expected(i int, what string) int {
	if name := Lookalike(p.src[min(i, len(p.src)):]); name != "" {
		return p.failWithHint(i, "expected "+what+", found "+name, "type the plain ASCII character in its place, or delete it")
	}
	switch at(p.src, i) {
	case '\'':
		what += "; JSON strings take double quotes"
	case '`':
		what += "; remove the Markdown code fence"
	case '/', '#':
		what += "; JSON has no comments"
	case ']', '}':
		if bytes.HasSuffix(bytes.TrimSpace(p.src[:i]), []byte(",")) {
			what += "; JSON allows no comma after the last item"
		}
	}
	return p.fail(i, "expected "+what)
}

func (p *Parser) array(i, depth int) int {
	src := p.src
	p.out = append(p.out, '[')
	i = skipSpace(src, i+1)
	if at(src, i) == ']' {
		p.out = append(p.out, ']')
		return i + 1
	}
	for {
		i = p.value(i, depth)
		if i == failed {
			return failed
		}
		i = skipSpace(src, i)
		c := at(src, i)
		if c != ',' && c != ']' {
			return p.expected(i, "',' or ']'")
		}
		p.out = append(p.out, c)
		if c == ']' {
			return i + 1
		}
		i = skipSpace(src, i+1)
	}
}

// object writes the members as they come, and moves them only if they are out of order.
func (p *Parser) object(i, depth int) int {
	src, base, sorted := p.src, len(p.spans), true
	p.out = append(p.out, '{')
	i = skipSpace(src, i+1)
	if at(src, i) == '}' {
		p.out = append(p.out, '}')
		return i + 1
	}
	for {
		i = p.member(i, depth)
		if i == failed {
			return failed
		}
		if n := len(p.spans); sorted && n-base > 1 {
			sorted = p.less(&p.spans[n-2], &p.spans[n-1])
		}
		i = skipSpace(src, i)
		if at(src, i) != ',' {
			break
		}
		p.out = append(p.out, ',')
		i = skipSpace(src, i+1)
	}
	if at(src, i) != '}' {
		return p.expected(i, "',' or '}'")
	}
	if !sorted && !p.reorder(p.spans[base:]) {
		return failed
	}
	if depth > 1 {
		p.spans = p.spans[:base]
	}
	p.out = append(p.out, '}')
	return i + 1
}

func (p *Parser) member(i, depth int) int {
	if at(p.src, i) != '"' {
		return p.expected(i, "a member name")
	}
	if len(p.spans) == cap(p.spans) {
		p.spans = slices.Grow(p.spans, len(p.spans)+8) // append alone grows a large slice by only a quarter
	}
	n := len(p.spans)
	p.spans = p.spans[:n+1]
	s := &p.spans[n] // filled in place: copying a struct that was just written stalls the processor
	s.start, s.offset = len(p.out), i
	i = p.text(i)
	if i == failed {
		return failed
	}
	i = skipSpace(p.src, i)
	if at(p.src, i) != ':' {
		return p.expected(i, "':'")
	}
	s.colon = len(p.out)
	s.prefix = p.namePrefix(s)
	p.out = append(p.out, ':')
	i = p.value(skipSpace(p.src, i+1), depth)
	p.spans[n].end = len(p.out) // the value may have moved the slice
	return i
}
