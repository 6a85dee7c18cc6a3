package publisher

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"runtime"

	"github.com/klauspost/compress/zstd"

	"bobr/lib/builds/repo/repoformat"
	"bobr/lib/objstore"
	"bobr/lib/observe"
)

const (
	// spoolInMemory is how much of a value is held before it moves to a temporary file.
	spoolInMemory = 1 << 20
	// window is small so that many readers' decoders fit in little memory.
	window = 2 << 20
)

// spool is a value on its way to the bucket, which must be sendable more than once.
type spool struct {
	head []byte // in memory; what follows is in file
	file *os.File
	size int64
}

func (s *spool) Size() int64 { return s.size }

func (s *spool) Write(p []byte) (n int, err error) {
	if s.file == nil && len(s.head)+len(p) <= spoolInMemory {
		s.head, s.size = append(s.head, p...), s.size+int64(len(p))
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "bobr-repo-"); err != nil {
			return 0, err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
	}
	n, err = s.file.Write(p)
	s.size += int64(n)
	return n, err
}

func (s *spool) prepend(data []byte) {
	s.head, s.size = append(data, s.head...), s.size+int64(len(data))
}

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	n, err := bytes.NewReader(s.head).ReadAt(p, offset)
	if n == len(p) || s.file == nil {
		return n, err
	}
	more, err := s.file.ReadAt(p[n:], max(0, offset-int64(len(s.head))))
	return n + more, err
}

// body spares the drivers a copy of what is all in memory.
func (s *spool) body() objstore.Body {
	if s.file == nil {
		return objstore.Bytes(s.head)
	}
	return s
}

func (s *spool) discard() {
	if s.file != nil {
		_ = s.file.Close()
	}
	*s = spool{}
}

// producer writes an envelope's decoded content and describes it. It fails unless what it wrote has the right hash.
type producer func(io.Writer) (repoformat.Header, error)

// encoders holds a compressor for each processor, made when first needed.
type encoders struct {
	idle chan *zstd.Encoder
	task *observe.Task // counts what was read, which for a large object is long before it is sent
}

func newEncoders(task *observe.Task) encoders {
	e := encoders{make(chan *zstd.Encoder, min(runtime.GOMAXPROCS(0), 8)), task}
	for range cap(e.idle) {
		e.idle <- nil
	}
	return e
}

// envelope encodes content, compressed only if that makes the envelope smaller. The caller discards it.
func (e encoders) envelope(ctx context.Context, produce producer) (_ *spool, err error) {
	s := new(spool)
	defer func() {
		if err != nil {
			s.discard()
		}
	}()
	h, err := e.compress(ctx, s, produce)
	if err != nil {
		return nil, err
	}
	plain := h
	plain.Compressed, plain.PayloadSize = false, h.DecodedSize
	if plain.EnvelopeSize() <= h.EnvelopeSize() {
		s.discard()
		if h, err = produce(s); err != nil {
			return nil, err
		}
		h.DecodedSize, h.PayloadSize = s.size, s.size
	}
	s.prepend(h.Append(nil))
	return s, h.Check()
}

func (e encoders) compress(ctx context.Context, s *spool, produce producer) (h repoformat.Header, err error) {
	encoder := <-e.idle
	defer func() { e.idle <- encoder }()
	if encoder == nil {
		encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window),
			zstd.WithZeroFrames(true))
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return h, err
	}
	encoder.Reset(s)
	decoded := &counter{w: io.MultiWriter(encoder, e.task)}
	if h, err = produce(decoded); err != nil {
		return h, err
	}
	err = encoder.Close()
	h.Compressed, h.DecodedSize, h.PayloadSize = true, decoded.bytes, s.size
	return h, err
}

type counter struct {
	w     io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return c.w.Write(p)
}
