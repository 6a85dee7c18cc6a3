package input

import (
	"bytes"
	"io"

	"bobr/lib/cases/input/feed"
)

// keep lets a file of which nothing was consumed be read again. A stream is copied
// to scratch space as it is read, so that a fault in it is met without waiting for its end.
func (f *File) keep() (err error) {
	if f.whole != nil {
		return nil
	}
	head := f.Peek(feed.ChunkBytes)
	if f.rest == nil {
		f.whole = io.NewSectionReader(bytes.NewReader(bytes.Clone(head)), 0, int64(len(head)))
		return f.failure
	}
	if f.spool, err = f.options.Scratch.Create(); err != nil {
		return err
	}
	f.stream = io.TeeReader(f.rest, f.spool)
	f.closers, f.rest = append(f.closers, f.spool), f.stream
	_, err = f.spool.Write(head)
	return err
}

// rewind starts reading a file again, after keep.
func (f *File) rewind() {
	if f.whole == nil && f.rest == nil {
		f.whole = f.spool.Reader()
	}
	f.head, f.size = nil, 0
	if f.whole == nil {
		f.rest = io.MultiReader(f.spool.Reader(), f.stream)
	} else {
		f.rest = io.NewSectionReader(f.whole, 0, f.whole.Size())
	}
}

// Whole gives random access to a file of which nothing was consumed.
func (f *File) Whole() (*io.SectionReader, error) {
	if err := f.keep(); err != nil || f.whole != nil {
		return f.whole, err
	}
	for len(f.Peek(feed.ChunkBytes)) > 0 {
		f.head = f.head[:0]
	}
	return f.spool.Reader(), f.failure
}
