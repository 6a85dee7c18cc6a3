package gocache

import (
	"bytes"
	"io"
	"os"
)

// body is the content of a put, in a temporary file. The go command needs a path for it even if the store cannot take it.
type body struct {
	file *os.File
	size int64
	err  error // the first failure to write
}

func newBody() *body {
	file, err := os.CreateTemp(os.Getenv("GOTMPDIR"), "bobr-go-")
	return &body{file: file, err: err}
}

// Write never fails, so that the rest of the request is still read.
func (b *body) Write(data []byte) (int, error) {
	if b.err == nil {
		_, b.err = b.file.Write(data)
	}
	b.size += int64(len(data))
	return len(data), nil
}

func (b *body) content() io.Reader { return io.NewSectionReader(b.file, 0, b.size) }

// isTestResult looks for the last line that `go test` requires of a cached result.
func (b *body) isTestResult() bool {
	tail := make([]byte, min(b.size, 4096))
	_, _ = b.file.ReadAt(tail, b.size-int64(len(tail))) // what cannot be read is none
	tail = bytes.TrimSuffix(tail, []byte("\n"))
	return bytes.HasPrefix(tail[bytes.LastIndexByte(tail, '\n')+1:], []byte("ok  \t"))
}

func (b *body) discard() {
	if b.file != nil {
		_ = b.file.Close()
		_ = os.Remove(b.file.Name())
	}
}
