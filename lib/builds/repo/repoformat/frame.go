package repoformat

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// payload reads the declared number of bytes, and insists that they are there.
type payload struct {
	r    *bufio.Reader
	left int64
}

func (p *payload) Read(dst []byte) (int, error) {
	if p.left == 0 {
		return 0, io.EOF
	}
	n, err := p.r.Read(dst[:min(int64(len(dst)), p.left)])
	p.left -= int64(n)
	if p.left == 0 && errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, cutShort(err)
}

func (p *payload) peek(n int) ([]byte, error) {
	data, err := p.r.Peek(int(min(int64(n), p.left)))
	return data, cutShort(err)
}

// end checks that the payload, and with it the envelope, is over.
func (p *payload) end() error {
	if p.left > 0 {
		return invalid("bytes follow the zstd frame")
	}
	switch _, err := p.r.Peek(1); {
	case err == nil:
		return invalid("bytes follow the end of the data")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// cutShort turns a clean end of input into invalid data. Other errors are the source's own.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return invalid("the data is cut short")
	}
	return err
}

// frame passes on exactly one zstd frame, following its block headers to find
// the end: the decoder alone would go on to further and skippable frames.
type frame struct {
	source   *payload
	pending  int // bytes to pass on before the next block header
	checksum bool
	last     bool
	err      error // what stopped the frame, which the decoder would rename
}

// openFrame checks the frame's header and returns the window that it needs.
func openFrame(source *payload) (f frame, window int64, err error) {
	start, err := source.peek(zstd.HeaderMaxSize + 4)
	if err != nil {
		return f, 0, err
	}
	var h zstd.Header
	if h.Decode(start) != nil || h.Skippable {
		return f, 0, invalid("the payload is not a standard zstd frame")
	}
	if h.SingleSegment {
		h.WindowSize = h.FrameContentSize
	}
	switch {
	case h.DictionaryID != 0:
		return f, 0, invalid("the zstd frame needs a dictionary")
	case h.WindowSize > MaxWindow:
		return f, 0, invalid("the zstd window is larger than %d MiB", MaxWindow>>20)
	}
	return frame{source: source, pending: h.HeaderSize, checksum: h.HasCheckSum}, int64(h.WindowSize), nil
}

func (f *frame) Read(dst []byte) (n int, err error) {
	if f.pending == 0 {
		if f.last {
			return 0, io.EOF
		}
		f.err = f.nextBlock()
	}
	if f.err == nil {
		n, err = f.source.Read(dst[:min(len(dst), f.pending)])
		f.pending, f.err = f.pending-n, cutShort(err)
	}
	return n, f.err
}

func (f *frame) nextBlock() error {
	const headerLen, checksumLen, runLengthBlock = 3, 4, 1
	h, err := f.source.peek(headerLen)
	if err != nil {
		return err
	}
	if len(h) < headerLen {
		return invalid("the zstd frame is cut short")
	}
	bits := int(h[0]) | int(h[1])<<8 | int(h[2])<<16
	f.last, f.pending = bits&1 == 1, headerLen+bits>>3
	if bits>>1&3 == runLengthBlock {
		f.pending = headerLen + 1
	}
	if f.last && f.checksum {
		f.pending += checksumLen
	}
	return nil
}
