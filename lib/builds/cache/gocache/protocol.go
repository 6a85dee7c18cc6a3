package gocache

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"time"

	"bobr/lib/fault"
)

// The protocol is that of Go's cmd/go/internal/cacheprog. Each request is a line of JSON and a
// blank line. A put with a body goes on with that in base64, in quotes on a line of its own.

// The limits of the protocol.
const (
	maxRequestBytes = 64 << 10
	maxBodyBytes    = 16 << 30
)

const bodyBufferBytes = 256 << 10

type request struct {
	ID       int64
	Command  string
	ActionID []byte
	BodySize int64
}

type response struct {
	ID            int64
	Err           string    `json:",omitempty"`
	KnownCommands []string  `json:",omitempty"`
	Miss          bool      `json:",omitempty"`
	OutputID      []byte    `json:",omitempty"`
	Size          int64     `json:",omitempty"`
	Time          time.Time `json:",omitzero"`
	DiskPath      string    `json:",omitempty"`
}

// requests reads the go command's side of the protocol.
type requests struct {
	in   *bufio.Reader
	body *bufio.Writer // the decoder yields under a kilobyte at a time
	line int
}

func newRequests(in io.Reader) *requests {
	return &requests{in: bufio.NewReaderSize(in, maxRequestBytes), body: bufio.NewWriterSize(nil, bodyBufferBytes)}
}

func (r *requests) invalid(format string, args ...any) error {
	return fault.Invalid.Errorf("stdin:%d: "+format, append([]any{r.line}, args...)...).
		WithHint(`this verb is for the go command: set GOCACHEPROG="bobr-cache gocacheprog"`)
}

// next returns io.EOF at the end. If the request has a body, copyBody must follow.
func (r *requests) next() (q request, err error) {
	var line []byte
	for len(line) == 0 && err == nil {
		line, err = r.in.ReadSlice('\n')
		line = bytes.TrimSpace(line)
		r.line++
	}
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return q, r.invalid("a request is longer than %d KiB", maxRequestBytes>>10)
	case len(line) == 0:
		return q, err
	}
	if err := json.Unmarshal(line, &q); err != nil {
		return q, r.invalid("not a request: %v", err)
	}
	if q.BodySize < 0 || q.BodySize > maxBodyBytes {
		return q, r.invalid("BodySize is not between 0 and %d GiB", maxBodyBytes>>30)
	}
	return q, nil
}

// copyBody decodes a body of that size into w, which must not fail.
func (r *requests) copyBody(w io.Writer, size int64) error {
	if size == 0 {
		return nil
	}
	if !r.skipQuote() {
		return r.invalid("the body of %d bytes is missing", size)
	}
	encoded := io.LimitReader(r.in, (size+2)/3*4)
	r.body.Reset(w)
	n, err := r.body.ReadFrom(base64.NewDecoder(base64.StdEncoding, encoded))
	if err != nil || r.body.Flush() != nil || n != size || !r.skipQuote() {
		return r.invalid("the body is not %d bytes in base64", size)
	}
	r.line-- // next counts the end of this line
	return nil
}

// skipQuote reports whether a quote follows, after any line breaks.
func (r *requests) skipQuote() bool {
	r.line++
	for {
		c, err := r.in.ReadByte()
		if err != nil || c != '\n' && c != '\r' {
			return err == nil && c == '"'
		}
	}
}
