// Package input opens dataset files as people save them, tells their format, and cuts them into records.
package input

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"

	"bobr/lib/canon"
	"bobr/lib/cases/input/feed"
	"bobr/lib/cases/scratch"
	"bobr/lib/fault"
)

// Limits on input. Sizes are those after decompression.
const (
	MaxFileBytes  = 8 << 30
	MaxYAMLBytes  = 16 << 20
	maxZstdWindow = 128 << 20 // as the zstd command allows by default
)

// Options say how to read files. The zero value finds out what it can.
type Options struct {
	Format      Format            // "" to tell it from the content and the name
	Encoding    encoding.Encoding // of text without a byte order mark; nil for UTF-8
	RecordBytes int               // the largest record; 0 for feed.DefaultRecordBytes
	FieldsBytes int               // the most that a document holds beside its records; 0 likewise
	Stdin       io.Reader         // what "-" names; nil for os.Stdin
	Scratch     *scratch.Space    // holds a stream that must be read twice; nil for the default
	Shard       bool              // the file is one of several, so JSONL may be empty
}

// A File is the content of a file or of standard input: decompressed and, if text, in UTF-8.
type File struct {
	Name string // for messages

	options Options
	head    []byte    // read but not yet consumed
	rest    io.Reader // what follows head; nil at the end
	failure error     // why rest ended, if not at the end of the file
	whole   *io.SectionReader
	spool   *scratch.File // what was read of a stream, after keep
	stream  io.Reader     // what follows the spool, and adds to it
	size    int64         // of what was read so far
	closers []io.Closer
}

// Open opens path, or standard input for "-". It refuses by name what holds no records
// at all, such as an empty file or a Git LFS pointer.
func Open(path string, options Options) (*File, error) {
	options.RecordBytes = cmp.Or(options.RecordBytes, feed.DefaultRecordBytes)
	options.FieldsBytes = cmp.Or(options.FieldsBytes, feed.DefaultRecordBytes)
	options.Scratch = cmp.Or(options.Scratch, new(scratch.Space))
	f := &File{Name: path, options: options}
	for _, step := range []func() error{f.open, f.decompress, f.decode, f.refuseNonDatasets} {
		if err := step(); err != nil {
			_ = f.Close()
			return nil, err
		}
	}
	return f, nil
}

// Close releases the file. It may be called while another goroutine still reads.
func (f *File) Close() (err error) {
	for _, c := range f.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// RecordBytes returns the limit on the size of a record.
func (f *File) RecordBytes() int { return f.options.RecordBytes }

// Size returns the length of the content, or 0 if it is unknown.
func (f *File) Size() int64 {
	if f.whole == nil {
		return 0
	}
	return f.whole.Size()
}

func (f *File) open() error {
	if f.Name == "-" {
		f.Name, f.rest = "stdin", cmp.Or[io.Reader](f.options.Stdin, os.Stdin)
		return nil
	}
	file, err := os.Open(f.Name)
	if err != nil {
		return fault.Invalid.Errorf("%w", err)
	}
	f.rest, f.closers = file, append(f.closers, file)
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fault.Invalid.Errorf("%s is a directory", f.Name).WithHint("name the files in it")
	case info.Size() > MaxFileBytes:
		return f.tooLarge()
	case info.Mode().IsRegular():
		f.whole = io.NewSectionReader(file, 0, info.Size())
	}
	return nil
}

func (f *File) tooLarge() error {
	return fault.Invalid.Errorf("%s is larger than the limit of %d GiB", f.Name, MaxFileBytes>>30)
}

// Peek returns the next n bytes or more without consuming them; fewer only at the end
// of the file or before an error, which reading on will meet.
func (f *File) Peek(n int) []byte {
	f.head = f.fill(f.head, n)
	return f.head
}

// Err returns the error, if any, at which Peek stopped.
func (f *File) Err() error { return f.failure }

// fill reads until data holds n bytes or the file ends.
func (f *File) fill(data []byte, n int) []byte {
	for len(data) < n && f.rest != nil {
		data = slices.Grow(data, min(n-len(data), max(len(data), 16<<10)))
		got, err := f.rest.Read(data[len(data):min(n, cap(data))])
		data = data[:len(data)+got]
		f.size += int64(got)
		if f.size > MaxFileBytes {
			err = f.tooLarge()
		}
		if err != nil {
			f.rest = nil
			if !errors.Is(err, io.EOF) {
				f.failure = err
			}
		}
	}
	return data
}

// unread hands over all that was not consumed.
func (f *File) unread() io.Reader {
	readers := []io.Reader{bytes.NewReader(f.head)}
	if f.rest != nil {
		readers = append(readers, f.rest)
	}
	f.head, f.rest, f.whole, f.size = nil, nil, nil, 0
	return io.MultiReader(readers...)
}

func (f *File) startsWith(prefix string) bool {
	return bytes.HasPrefix(f.Peek(len(prefix)), []byte(prefix))
}

func (f *File) decompress() error {
	var (
		r   = decompressor{file: f.Name}
		err error
	)
	switch {
	case f.startsWith("\x1f\x8b"):
		r.format = "gzip"
		r.reader, err = gzip.NewReader(f.unread())
	case f.startsWith("\x28\xb5\x2f\xfd"), f.startsWith("\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		r.format = "zstd"
		r.reader, err = zstd.NewReader(f.unread(), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		return f.failure
	}
	f.rest = r
	return r.explain(err)
}

type decompressor struct {
	reader       io.Reader
	file, format string
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.reader.Read(p)
	return n, d.explain(err)
}

func (d decompressor) explain(err error) error {
	if _, local := errors.AsType[*fs.PathError](err); err == nil || errors.Is(err, io.EOF) || local {
		return err
	}
	const hint = "download or compress the file again"
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Invalid.Errorf("%s: the %s data is truncated", d.file, d.format).WithHint(hint)
	}
	return fault.Invalid.Errorf("%s: the %s data is damaged: %w", d.file, d.format, err).WithHint(hint)
}

func (f *File) decode() error {
	if f.isBinary() {
		return nil
	}
	mark, enc := canon.ByteOrderMark(f.Peek(4))
	f.Skip(mark)
	if mark == 0 {
		enc = f.options.Encoding
	}
	if enc != nil {
		f.rest = canon.Decoded(f.unread(), enc)
	}
	return nil
}

// Skip consumes n bytes that Peek returned, as if the file began after them.
func (f *File) Skip(n int) {
	f.head = f.head[n:]
	if f.whole != nil {
		f.whole = io.NewSectionReader(f.whole, int64(n), f.whole.Size()-int64(n))
	}
}
