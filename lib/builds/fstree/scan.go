package fstree

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
)

// maxLine holds a path and a target in which every byte is escaped.
const maxLine = 4*MaxText + 128

// Scan decodes a manifest as a stream. It accepts only the one text that Write
// gives for the entries; any other ends the stream with a fault.Invalid.
func Scan(r io.Reader) Entries {
	return func(yield func(Entry, error) bool) {
		if err := scan(r, func(e Entry) bool { return yield(e, nil) }); err != nil {
			yield(Entry{}, err)
		}
	}
}

func scan(r io.Reader, yield func(Entry) bool) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 32<<10), maxLine)
	lines.Split(splitAfterNewline)
	var seen sequence
	number := 1
	for ; lines.Scan(); number++ {
		if number == 1 && string(lines.Bytes()) == Header {
			continue
		}
		e, ok := parseEntry(lines.Bytes())
		if err := lines.Err(); err != nil {
			return err // a failed read, not the text, cut the line short
		}
		if !ok || number == 1 {
			return fault.Invalid.Errorf("manifest line %d is malformed", number)
		}
		if err := seen.check(&e); err != nil {
			return fault.Invalid.Errorf("manifest line %d: %w", number, err)
		}
		if !yield(e) {
			return nil
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fault.Invalid.Errorf("manifest line %d is too long", number)
	case err != nil:
		return err
	}
	return seen.finish()
}

// splitAfterNewline keeps line ends as they are, unlike bufio.ScanLines.
func splitAfterNewline(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func parseEntry(line []byte) (e Entry, ok bool) {
	const fileLabel = `,"t":"f","h":"`
	c := cursor{rest: line}
	e.Path = c.text(`{"p":"`)
	switch {
	case len(c.rest) > object.HexLen+len(fileLabel) && c.skip(fileLabel):
		e.Kind = object.File
		e.Hash, ok = object.Decode[object.FsFileHash](c.rest[:object.HexLen])
		c.rest = c.rest[object.HexLen:]
		ok = ok && c.skip(`"`)
	case c.skip(`,"t":"d"`):
		e.Kind, e.UID, e.GID, e.Mode = object.Dir, c.number(`,"u":`), c.number(`,"g":`), c.number(`,"m":`)
		ok = true
	case c.skip(`,"t":"l"`):
		e.Kind, e.UID, e.GID, e.Target = object.Symlink, c.number(`,"u":`), c.number(`,"g":`), c.text(`,"x":"`)
		ok = true
	}
	return e, ok && string(c.rest) == "}\n"
}

// cursor reads fields off a line. A failure empties it, so all that follows fails too.
type cursor struct{ rest []byte }

func (c *cursor) skip(literal string) bool {
	if len(c.rest) < len(literal) || string(c.rest[:len(literal)]) != literal {
		return false
	}
	c.rest = c.rest[len(literal):]
	return true
}

func (c *cursor) number(label string) uint32 {
	var value uint64
	digits := 0
	if c.skip(label) {
		for ; digits < min(len(c.rest), 11) && c.rest[digits]-'0' <= 9; digits++ {
			value = value*10 + uint64(c.rest[digits]-'0')
		}
	}
	if digits == 0 || value > math.MaxUint32 || (digits > 1 && c.rest[0] == '0') {
		c.rest = nil
		return 0
	}
	c.rest = c.rest[digits:]
	return uint32(value)
}

// text reads a string whose opening quote ends the label.
func (c *cursor) text(label string) string {
	var text []byte
	for ok := c.skip(label); ok; {
		special := bytes.IndexAny(c.rest, `"\`)
		if special < 0 {
			break
		}
		plain := c.rest[:special]
		c.rest = c.rest[special:]
		if c.skip(`"`) {
			return string(text) + string(plain)
		}
		ok = len(c.rest) > 1 && (c.rest[1] == '"' || c.rest[1] == '\\')
		if ok {
			text = append(append(text, plain...), c.rest[1])
			c.rest = c.rest[2:]
		}
	}
	c.rest = nil
	return ""
}
