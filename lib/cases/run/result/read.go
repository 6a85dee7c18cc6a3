package result

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bobr/lib/canon"
)

// Reading ends after this much text that gave no result, so that a worker which never stops printing is stopped.
const (
	maxWasteBytes = 256 << 20
	maxWasteLines = 1_000_000
)

// Read accepts lines of results until r ends, and tells refuse of each line that it does not take.
func (s *Sheet) Read(r io.Reader, refuse func(error)) error {
	var split splitter
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, MaxLineBytes)
	lines.Split(split.next)
	for wasteBytes, wasteLines := 0, 0; lines.Scan(); {
		var err error
		before := s.Taken()
		switch line := bytes.Trim(lines.Bytes(), " \t\r"); {
		case split.piece == 1:
			err = fmt.Errorf("longer than %d MiB", MaxLineBytes>>20)
		case split.piece == 0 && len(line) > 0:
			err = s.accept(line)
		}
		if err != nil {
			refuse(fmt.Errorf("line %d: %w", split.line, err))
		}
		if s.Taken() == before {
			wasteBytes, wasteLines = wasteBytes+len(lines.Bytes()), wasteLines+1
		}
		if wasteBytes > maxWasteBytes || wasteLines > maxWasteLines {
			refuse(fmt.Errorf("line %d: too much text without a result; the rest is not read", split.line))
			break
		}
	}
	return lines.Err()
}

// Taken counts the lines that Read has taken as results.
func (s *Sheet) Taken() int { return int(s.taken.Load()) }

// splitter yields lines, and one that is too long in pieces, so that the results after it are not lost.
type splitter struct {
	line  int  // of the last token, from 1
	piece int  // of that line, from 1; 0 if the token is all of it
	cut   bool // that line goes on
}

func (s *splitter) next(data []byte, atEOF bool) (advance int, token []byte, err error) {
	advance, token, err = bufio.ScanLines(data, atEOF)
	cut := token == nil && len(data) >= MaxLineBytes
	if cut {
		advance, token = len(data), data
	}
	if token == nil {
		return advance, nil, err
	}
	if !s.cut {
		s.line, s.piece = s.line+1, 0
	}
	if s.cut || cut {
		s.piece++
	}
	s.cut = cut
	return advance, token, err
}

func (s *Sheet) accept(line []byte) error {
	parsed, err := s.parser.Append(make([]byte, 0, len(line)), line)
	if syntax, ok := errors.AsType[*canon.Error](err); ok {
		return fmt.Errorf("not a JSON result: column %d: %s", syntax.Column, syntax.Reason)
	}
	if kind := canon.Value(parsed).Kind(); kind != canon.Object {
		return fmt.Errorf("a result is an object with case_id and value, not %v", kind)
	}
	id, r, err := decode(s.parser.Members())
	if err != nil {
		return err
	}
	binding, place, err := s.find(id, r.BindingID)
	if err != nil || place.state == kept {
		return err
	}
	r.score(binding)
	if place.state != open {
		if !reflect.DeepEqual(place.Result, r) {
			place.state = contested
		}
		return fmt.Errorf("case %s: a second result for binding %q", id, binding.ID)
	}
	if err := s.reserve(r); err != nil {
		return fmt.Errorf("case %s: %w", id, err)
	}
	*place = slot{r, fresh}
	s.taken.Add(1)
	return nil
}
