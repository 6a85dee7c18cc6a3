// Package scratch gives work that does not fit in memory temporary files under one
// quota, and a sort that uses them.
package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"bobr/lib/durable"
	"bobr/lib/fault"
)

// DefaultQuota is how many bytes a Space holds unless told otherwise.
const DefaultQuota = 8 << 30

// A Space is a place for temporary files. The zero value uses the system's temporary
// directory and the default quota. It is safe for concurrent use.
type Space struct {
	Dir   string
	Quota int64

	used atomic.Int64
}

// A File is written at its end and read anywhere. It has no name, so nothing is left
// behind however the process ends.
type File struct {
	file  *os.File
	space *Space
	size  int64

	// WriteBehind sends the content to the disk as it grows. That suits a file that will
	// still be open when its file system is flushed, which would otherwise wait for all of it.
	WriteBehind bool
	behind      durable.WriteBehind
}

// Create opens an empty file.
func (s *Space) Create() (*File, error) {
	file, err := os.CreateTemp(s.Dir, "bobr-scratch-")
	if err != nil {
		return nil, spaceError(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, spaceError(err)
	}
	return &File{file: file, space: s}, nil
}

// ErrQuota is the cause of a refusal to write past the quota.
var ErrQuota = errors.New("temporary files")

func spaceError(err error) error {
	return fault.Local.Errorf("temporary file: %w", err).WithHint("set TMPDIR to a writable directory with free space")
}

func (f *File) Write(p []byte) (int, error) {
	f.size += int64(len(p))
	if quota := cmp.Or(f.space.Quota, DefaultQuota); f.space.used.Add(int64(len(p))) > quota {
		return 0, fault.Invalid.Errorf("the input needs more than %d bytes of %w", quota, ErrQuota).
			WithHint("raise --scratch-bytes, or split the input")
	}
	n, err := f.file.Write(p)
	if err != nil {
		return n, spaceError(err)
	}
	if f.WriteBehind {
		f.behind.Wrote(int(f.file.Fd()), n)
	}
	return n, nil
}

// ReadAt reads what was written earlier. It may run beside Write.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("temporary file: %w", err)
	}
	return n, err
}

// Size returns how many bytes were written.
func (f *File) Size() int64 { return f.size }

// Reader reads all that was written so far.
func (f *File) Reader() *io.SectionReader { return io.NewSectionReader(f, 0, f.size) }

// Close discards the file and returns its bytes to the quota.
func (f *File) Close() error {
	f.behind.Wait()
	if err := f.file.Close(); err != nil {
		return err
	}
	f.space.used.Add(-f.size)
	return nil
}
