package repoformat

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"

	"bobr/lib/fault"
)

// ErrUnproven stops content that grows past 1 GiB at over 100 times its stored
// size. Sizes are unsigned, so it may be a bomb: hash it without writing it, and
// if it matches, open it again and set Proven.
var ErrUnproven error = &fault.Error{Kind: fault.Corrupt, Err: errors.New("the content expands too much to be written unverified")}

const (
	suspectRatio = 100
	// usualWindow bounds the zstd decoders worth keeping for the next envelope.
	usualWindow = 8 << 20
)

// Decoder opens envelopes. It is safe for concurrent use, and keeps the windows
// of all open ones within MaxWindow together.
type Decoder struct {
	SuspectSize int64 // where ErrUnproven begins: 1 GiB, unless changed before use

	windows *semaphore.Weighted
	idle    sync.Pool // of *Content
}

// NewDecoder returns a Decoder.
func NewDecoder() *Decoder {
	return &Decoder{SuspectSize: 1 << 30, windows: semaphore.NewWeighted(MaxWindow)}
}

// Content reads what an envelope holds. It reaches io.EOF only after exactly
// DecodedSize bytes, and only if the envelope ends where it should.
type Content struct {
	Header
	Proven bool // see ErrUnproven

	ctx     context.Context // a file or a decoder, unlike a connection, would not stop by itself
	decoder *Decoder
	payload payload
	frame   frame
	zstd    *zstd.Decoder
	window  int64
	decoded int64
	err     error
}

// Open starts on an envelope stored in that namespace. The caller must Close it.
// Errors of r are passed on as they are, here and by Read.
func (d *Decoder) Open(ctx context.Context, r io.Reader, in Namespace) (*Content, error) {
	c, _ := d.idle.Get().(*Content)
	if c == nil {
		c = &Content{payload: payload{r: bufio.NewReader(nil)}}
	}
	*c = Content{ctx: ctx, decoder: d, payload: payload{r: c.payload.r}, zstd: c.zstd}
	c.payload.r.Reset(r)
	if err := c.start(ctx, in); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Content) start(ctx context.Context, in Namespace) (err error) {
	if c.Header, err = readHeader(c.payload.r, in); err != nil {
		return err
	}
	c.payload.left = c.PayloadSize
	if !c.Compressed {
		return nil
	}
	var window int64
	if c.frame, window, err = openFrame(&c.payload); err != nil {
		return err
	}
	if err := c.decoder.windows.Acquire(ctx, window); err != nil {
		return err
	}
	c.window = window
	if c.zstd == nil || window > usualWindow {
		c.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxWindow(MaxWindow), zstd.WithDecoderLowmem(window > usualWindow))
		if err != nil {
			return err
		}
	}
	return c.zstd.Reset(&c.frame)
}

// Suspect reports whether the header alone shows that Read would end in ErrUnproven.
func (c *Content) Suspect() bool { return c.suspect(c.DecodedSize, c.PayloadSize) }

func (c *Content) suspect(decoded, stored int64) bool {
	return !c.Proven && decoded > c.decoder.SuspectSize && decoded > suspectRatio*stored
}

func (c *Content) Read(dst []byte) (n int, err error) {
	if c.err == nil {
		c.err = c.ctx.Err()
	}
	if c.err == nil && c.decoded < c.DecodedSize {
		n, c.err = c.read(dst[:min(int64(len(dst)), c.DecodedSize-c.decoded)])
		c.decoded += int64(n)
		switch {
		case errors.Is(c.err, io.EOF) && c.decoded < c.DecodedSize:
			c.err = invalid("the payload holds %d of the %d bytes it declares", c.decoded, c.DecodedSize)
		case errors.Is(c.err, io.EOF):
			c.err = nil
		case c.suspect(c.decoded, c.PayloadSize-c.payload.left):
			c.err = ErrUnproven
		}
	}
	if c.err == nil && c.decoded == c.DecodedSize {
		// The last bytes are withheld from a bad envelope, so that even a
		// caller who reads no further than DecodedSize sees the error.
		c.err = c.end()
		if !errors.Is(c.err, io.EOF) {
			n = 0
		}
	}
	return n, c.err
}

func (c *Content) read(dst []byte) (int, error) {
	if !c.Compressed {
		return c.payload.Read(dst)
	}
	n, err := c.zstd.Read(dst)
	switch {
	case err == nil:
	case c.frame.err != nil:
		err = c.frame.err
	case !errors.Is(err, io.EOF):
		err = invalid("bad zstd data: %v", err)
	}
	return n, err
}

func (c *Content) end() error {
	var extra [1]byte
	switch n, err := c.read(extra[:]); {
	case n > 0:
		return invalid("the payload holds more than the %d bytes it declares", c.DecodedSize)
	case !errors.Is(err, io.EOF):
		return err
	}
	if err := c.payload.end(); err != nil {
		return err
	}
	return io.EOF
}

// Close releases the envelope's window and buffers.
func (c *Content) Close() {
	c.decoder.windows.Release(c.window)
	c.payload.r.Reset(nil)
	if c.window <= usualWindow {
		c.decoder.idle.Put(c)
	}
}
