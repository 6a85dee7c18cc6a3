package glob

import (
	"errors"
	"fmt"
	"strings"

	"bobr/lib/fault"
)

// MaxLength is the longest pattern accepted, in bytes.
const MaxLength = 4096

// Compile parses a pattern. Its errors are of the kind fault.Invalid.
func Compile(pattern string) (*Pattern, error) {
	if len(pattern) > MaxLength {
		return nil, fault.Invalid.Errorf("glob of %d bytes: the limit is %d", len(pattern), MaxLength)
	}
	p := parser{rest: pattern}
	terms, err := p.sequence(false)
	if err != nil {
		return nil, fault.Invalid.Errorf("glob %q: %w", pattern, err).
			WithHint("to match one of %s itself, put it in brackets, as in [{]", Special)
	}
	return &Pattern{text: pattern, terms: terms}, nil
}

type parser struct{ rest string }

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) next() byte {
	b := p.rest[0]
	p.rest = p.rest[1:]
	return b
}

// sequence reads terms up to the end of the pattern or, in braces, of the alternative.
func (p *parser) sequence(inBraces bool) ([]term, error) {
	var terms []term
	for p.rest != "" && (!inBraces || p.rest[0] != ',' && p.rest[0] != '}') {
		if atComponentStart(terms) && p.take("**/") {
			terms = append(terms, term{kind: anyDirs})
			continue
		}
		t, err := p.term(inBraces)
		if err != nil {
			return nil, err
		}
		if last := len(terms) - 1; last >= 0 && t.kind == terms[last].kind && (t.kind == literal || t.kind == anyBytes) {
			terms[last].text += t.text
		} else {
			terms = append(terms, t)
		}
	}
	return terms, nil
}

func atComponentStart(before []term) bool {
	last := len(before) - 1
	return last < 0 || before[last].kind == anyDirs || strings.HasSuffix(before[last].text, "/")
}

func (p *parser) term(inBraces bool) (term, error) {
	b := p.next()
	switch b {
	case '*':
		return term{kind: anyBytes}, nil
	case '?':
		return term{kind: oneByte, set: byteSet{}.inverse()}, nil
	case '[':
		return p.class()
	case '{':
		if inBraces {
			return term{}, errors.New("braces cannot be nested")
		}
		return p.braces()
	case '}':
		return term{}, errors.New("} has no opening {")
	case '\\':
		if p.rest == "" {
			return term{}, errors.New(`nothing follows the last \`)
		}
		b = p.next()
	}
	return term{kind: literal, text: string([]byte{b})}, nil
}

func (p *parser) class() (term, error) {
	negated := p.take("!") || p.take("^")
	var set byteSet
	var low byte
	for first := true; first || !p.take("]"); first = false {
		if p.rest == "" {
			return term{}, errors.New("[ is not closed")
		}
		high := p.next()
		if high == '-' && !first && p.rest != "" && p.rest[0] != ']' {
			high = p.next()
		} else {
			low = high
		}
		if high < low {
			return term{}, fmt.Errorf("the range %q descends", []byte{low, '-', high})
		}
		set.add(low, high)
	}
	if negated {
		set = set.inverse()
	}
	return term{kind: oneByte, set: set}, nil
}

func (p *parser) braces() (term, error) {
	var choices [][]term
	for more := true; more; more = p.take(",") {
		choice, err := p.sequence(true)
		if err != nil {
			return term{}, err
		}
		if len(choice) > 0 {
			choices = append(choices, choice)
		}
	}
	if !p.take("}") {
		return term{}, errors.New("{ is not closed")
	}
	if choices == nil {
		choices = [][]term{nil} // with every alternative dropped, the braces stand for nothing
	}
	return term{kind: alternatives, choices: choices}, nil
}
