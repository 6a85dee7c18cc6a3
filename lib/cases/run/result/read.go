package result

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"bobr/lib/canon"
)

// Reading ends after this much text without a result, so that an evaluator which never stops printing is stopped.
const (
	maxWasteBytes = 256 << 20
	maxWasteLines = 1_000_000
)

// ErrTooMuchText is the fault of the last line that is then read.
var ErrTooMuchText = errors.New("too much text without a result; the rest is not read")

// ReadReplies calls visit with each line of r that is not blank, and its number.
// Visit reports whether the line gave a result, and must not keep the reply.
func ReadReplies(r io.Reader, visit func(line int, reply *Reply) (taken bool)) error {
	var (
		split                  splitter
		parser                 = canon.Parser{MaxDepth: MaxDepth}
		buffer                 []byte
		reply                  Reply
		wasteBytes, wasteLines int
	)
	lines := bufio.NewScanner(asUTF8(r))
	lines.Buffer(make([]byte, 16<<10), MaxLineBytes)
	lines.Split(split.next)
	for lines.Scan() {
		line := bytes.Trim(lines.Bytes(), " \t\r")
		wasteBytes, wasteLines = wasteBytes+len(lines.Bytes()), wasteLines+1
		switch {
		case wasteBytes > maxWasteBytes || wasteLines > maxWasteLines:
			visit(split.line, &Reply{Fault: ErrTooMuchText})
			return nil
		case split.piece == 1:
			reply = salvage(line, fmt.Errorf("longer than %d MiB", MaxLineBytes>>20))
		case split.piece > 1 || len(line) == 0:
			continue
		default:
			reply = parseReply(&parser, &buffer, line)
		}
		if split.unended && reply.Fault != nil {
			reply.HasCase = false // the evaluator died while printing it, so the case is unanswered
		}
		if visit(split.line, &reply) {
			wasteBytes, wasteLines = 0, 0
		}
	}
	return lines.Err()
}

// asUTF8 drops a byte order mark, and decodes the encoding that it announces.
func asUTF8(r io.Reader) io.Reader {
	buffered := bufio.NewReaderSize(r, 16)
	head, _ := buffered.Peek(4) // a lasting error recurs at the next read
	size, encoding := canon.ByteOrderMark(head)
	_, _ = buffered.Discard(size)
	if encoding == nil {
		return buffered
	}
	return canon.Decoded(buffered, encoding)
}

// splitter yields lines, and one that is too long in pieces, so that the results after it are not lost.
type splitter struct {
	line    int  // of the last token, from 1
	piece   int  // of that line, from 1; 0 if the token is all of it
	cut     bool // that line goes on
	unended bool // the input ended before that line did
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
	s.cut, s.unended = cut, !cut && data[advance-1] != '\n' && data[advance-1] != '}'
	return advance, token, err
}
