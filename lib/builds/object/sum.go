package object

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"sync"
)

const (
	chunkSize = 128 << 10
	// readAheadAfter is where a stream is long enough to repay reading it on one
	// processor while hashing it on another.
	readAheadAfter = 32 << 20
)

// Scan is what reading a file tells.
type Scan struct {
	Content
	head [len(executablePrefix)]byte
}

// Head returns the leading bytes: enough for CheckUnambiguous.
func (s *Scan) Head() []byte { return s.head[:min(s.Size, int64(len(s.head)))] }

type summer struct {
	sum hash.Hash
	// buf is an allocation of its own, and so starts on a page. Some processors
	// copy from the page cache several times slower to an address just past one.
	buf []byte
}

var summers = sync.Pool{New: func() any { return &summer{sha256.New(), make([]byte, chunkSize)} }}

// Sum reads src to its end and hashes it, copying it to dst unless that is nil.
func Sum(ctx context.Context, dst io.Writer, src io.Reader) (scan Scan, err error) {
	s := summers.Get().(*summer)
	defer summers.Put(s)
	s.sum.Reset()
	for err == nil && scan.Size < readAheadAfter {
		var chunk []byte
		chunk, err = copyChunk(ctx, dst, src, s.buf)
		if scan.Size < int64(len(scan.head)) {
			copy(scan.head[scan.Size:], chunk)
		}
		s.sum.Write(chunk)
		scan.Size += int64(len(chunk))
	}
	if err == nil {
		err = readAhead(ctx, dst, src, func(chunk []byte) {
			s.sum.Write(chunk)
			scan.Size += int64(len(chunk))
		})
	}
	if !errors.Is(err, io.EOF) {
		return Scan{}, err
	}
	scan.Digest = Digest(s.sum.Sum(s.buf[:0]))
	return scan, nil
}

// copyChunk moves one chunk from src to dst and returns it.
func copyChunk(ctx context.Context, dst io.Writer, src io.Reader, buf []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	n, err := src.Read(buf)
	if dst != nil && n > 0 {
		if _, err := dst.Write(buf[:n]); err != nil {
			return nil, err
		}
	}
	return buf[:n], err
}

// readAhead copies chunks in a goroutine while consume takes them. It returns the error that ended src.
func readAhead(ctx context.Context, dst io.Writer, src io.Reader, consume func([]byte)) (err error) {
	const buffers, size = 4, 512 << 10
	free, filled := make(chan []byte, buffers), make(chan []byte, buffers)
	for range buffers {
		free <- make([]byte, size)
	}
	go func() {
		defer close(filled)
		for err == nil {
			var chunk []byte
			chunk, err = copyChunk(ctx, dst, src, <-free)
			filled <- chunk
		}
	}()
	for chunk := range filled {
		consume(chunk)
		free <- chunk[:cap(chunk)]
	}
	return err
}
