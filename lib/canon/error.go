package canon

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"bobr/lib/fault"
)

// Error says where a document is wrong and why. It never quotes a value, so it is
// safe to log. Its category is fault.Invalid unless a caller wraps it in another.
type Error struct {
	Offset       int    // bytes from the start of JSON text
	Line, Column int    // from 1, columns in characters; 0 when unknown
	Path         string // below the root, such as ".nodes.a"; set by Decode
	Reason       string
	Hint         string
}

func (e *Error) Error() string {
	switch {
	case e.Column > 0:
		return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
	case e.Line > 0:
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	case e.Path != "":
		return "$" + e.Path + ": " + e.Reason
	}
	return e.Reason
}

func (e *Error) Unwrap() error {
	return &fault.Error{Kind: fault.Invalid, Err: errors.New(e.Reason), Hint: e.Hint}
}

// Advance returns the line and column reached by reading text from the given ones.
func Advance(line, column int, text []byte, newline byte) (int, int) {
	if breaks := bytes.Count(text, []byte{newline}); breaks > 0 {
		line, column, text = line+breaks, 1, text[bytes.LastIndexByte(text, newline)+1:]
	}
	for ; len(text) >= 8; text = text[8:] {
		w := binary.LittleEndian.Uint64(text)
		column += 8 - bits.OnesCount64(w&^(w<<1)&highBits) // all but the bytes 10xxxxxx start a character
	}
	for _, c := range text {
		if utf8.RuneStart(c) {
			column++
		}
	}
	return line, column
}

// InMember returns err as an error about the named member of an object, so that
// paths grow as a hand-written decoder returns. It returns nil for nil.
func InMember(name string, err error) error {
	if err == nil {
		return nil
	}
	return below(memberStep(name), err)
}

func memberStep(name string) string {
	if name == "" || strings.ContainsFunc(name, needsQuoting) {
		return "[" + strconv.Quote(name) + "]"
	}
	return "." + name
}

func elementStep(index int) string { return "[" + strconv.Itoa(index) + "]" }

// InElement is InMember for an element of an array.
func InElement(index int, err error) error {
	if err == nil {
		return nil
	}
	return below(elementStep(index), err)
}

func below(step string, err error) error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // a wrapped error has words of its own, which must stay
		return &Error{Path: step + e.Path, Reason: e.Reason, Hint: e.Hint}
	}
	return &Error{Path: step, Reason: err.Error(), Hint: fault.HintOf(err)}
}

func needsQuoting(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
}

func errorf(format string, args ...any) *Error {
	return &Error{Reason: fmt.Sprintf(format, args...)}
}
