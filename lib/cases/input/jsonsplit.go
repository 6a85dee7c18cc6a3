package input

import (
	"errors"
	"fmt"

	"bobr/lib/canon"
)

// jsonState says what a document must continue with.
type jsonState int

const (
	wantDocument jsonState = iota
	wantFirstName
	wantName
	wantColon
	wantField
	wantFieldEnd
	wantFirstRecord
	wantRecord
	wantRecordEnd
	wantValues
	wantNothing
)

// jsonSplitter follows the outer structure of a document, one token at a time, and leaves
// the inside of each record and field to canon.
type jsonSplitter struct {
	key            string
	limit          int // on a record
	fieldBytesLeft int
	state          jsonState
	name           string                 // of the field being read
	fields         map[string]canon.Value // the list, once seen, is an empty one
}

func syntaxError(reason string) error { return &canon.Error{Reason: reason} }

func (j *jsonSplitter) split(data []byte, last bool) (consumed, start, end int, err error) {
	for consumed < len(data) && isSpace(data[consumed]) {
		consumed++
	}
	switch {
	case consumed > 0:
		return consumed, 0, 0, nil
	case len(data) == 0 && last && j.state < wantValues:
		return 0, 0, 0, syntaxError("the JSON text ends too early")
	case len(data) == 0:
		return 0, 0, 0, nil
	}
	if next, ok := j.punctuation(data[0]); ok {
		j.state = next
		return 1, 0, 0, nil
	}
	if name := canon.Lookalike(data); name != "" {
		return 0, 0, 0, syntaxError("expected JSON, found " + name)
	}
	if err := j.misplaced(data[0]); err != nil {
		return 0, 0, 0, err
	}
	length, err := j.extent(data, last)
	if length == 0 {
		return 0, 0, 0, err
	}
	switch j.state {
	case wantFirstName, wantName:
		return length, 0, 0, j.readName(data[:length])
	case wantField:
		return length, 0, 0, j.readField(data[:length])
	case wantDocument, wantValues:
		j.state = wantValues
	default:
		j.state = wantRecordEnd
	}
	return length, 0, length, nil
}

// punctuation returns the state after c, if c is a bracket, comma or colon that may come now.
func (j *jsonSplitter) punctuation(c byte) (jsonState, bool) {
	switch s := j.state; {
	case s == wantDocument && c == '[' && j.key == "":
		return wantFirstRecord, true
	case s == wantDocument && c == '{' && j.key != "":
		return wantFirstName, true
	case s == wantColon && c == ':':
		return wantField, true
	case s == wantField && c == '[' && j.name == j.key:
		j.fields[j.key] = canon.Value("[]")
		return wantFirstRecord, true
	case s == wantFieldEnd && c == ',':
		return wantName, true
	case (s == wantFieldEnd || s == wantFirstName) && c == '}':
		return wantNothing, true
	case s == wantRecordEnd && c == ',':
		return wantRecord, true
	case (s == wantRecordEnd || s == wantFirstRecord) && c == ']':
		if j.key == "" {
			return wantNothing, true
		}
		return wantFieldEnd, true
	}
	return 0, false
}

// misplaced returns an error unless a value that starts with c may come now.
func (j *jsonSplitter) misplaced(c byte) error {
	switch s := j.state; {
	case c == '/' || c == '#':
		return syntaxError("JSON has no comments")
	case s == wantDocument && j.key != "":
		return syntaxError(fmt.Sprintf("expected an object with a list %q", j.key))
	case s == wantName && c == '}', s == wantRecord && c == ']':
		return syntaxError("JSON allows no comma after the last item")
	case (s == wantFirstName || s == wantName) && c != '"':
		return syntaxError("expected a member name in double quotes")
	case s == wantColon:
		return syntaxError("expected ':'")
	case s == wantField && j.name == j.key:
		return syntaxError(fmt.Sprintf("%q is not a list", j.key))
	case s == wantFieldEnd:
		return syntaxError("expected ',' or '}'")
	case s == wantRecordEnd:
		return syntaxError("expected ',' or ']'")
	case s == wantNothing:
		return syntaxError("unexpected text after the JSON value")
	}
	return nil
}

// extent returns the length of the value that starts data, or 0 if more is needed.
func (j *jsonSplitter) extent(data []byte, last bool) (int, error) {
	length := canon.Extent(data)
	switch {
	case length == 0:
		return 0, syntaxError("expected a JSON value")
	case length < len(data) || last:
		return length, nil
	case len(data) > j.limit: // a lost bracket or quote also makes a value seem endless
		_, err := canon.Parse(data)
		if e, ok := errors.AsType[*canon.Error](err); ok && e.Offset < len(data)-16 {
			return 0, err
		}
		if j.state == wantField && len(data) > j.fieldBytesLeft {
			return 0, j.fieldsTooLarge()
		}
	}
	return 0, nil
}

func (j *jsonSplitter) readName(text []byte) error {
	name, err := canon.Parse(text)
	if err != nil {
		return err
	}
	j.name, j.state = name.Text(), wantColon
	j.fieldBytesLeft -= len(name)
	if j.fields[j.name] != nil {
		return syntaxError("this member name is repeated in its object")
	}
	return nil
}

func (j *jsonSplitter) readField(text []byte) error {
	parser := canon.Parser{MaxDepth: canon.MaxDepth - 2} // stored, the fields lie one level down
	value, err := parser.Append(nil, text)
	j.fieldBytesLeft -= len(value) + len(":,")
	if j.fieldBytesLeft < 0 {
		return j.fieldsTooLarge()
	}
	j.fields[j.name], j.state = value, wantFieldEnd
	return err
}

func (j *jsonSplitter) fieldsTooLarge() error {
	return syntaxError(fmt.Sprintf("the members beside %q are larger than their limit", j.key))
}
