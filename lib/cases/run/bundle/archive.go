package bundle

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/blake3"

	"bobr/lib/blob/ref"
	"bobr/lib/fault"
)

// digester hashes each entry's name and size on a line, and then its content.
type digester struct{ *blake3.Hasher }

func (d digester) begin(name string, size int64) { _, _ = fmt.Fprintf(d, "%s %d\n", name, size) }
func (d digester) sum() ref.Digest               { return ref.Digest(d.Sum(nil)) }

// writer writes entries. They have no times or owners, so an unchanged run gives the same bytes again.
type writer struct {
	tar    *tar.Writer
	digest digester
}

func newWriter(w io.Writer) *writer { return &writer{tar.NewWriter(w), digester{blake3.New()}} }

func (w *writer) add(name string, content []byte) error {
	w.digest.begin(name, int64(len(content)))
	_, _ = w.digest.Write(content)
	if err := w.tar.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600}); err != nil {
		return err
	}
	_, err := w.tar.Write(content)
	return err
}

func (w *writer) finish() (ref.Digest, error) {
	sum := w.digest.sum()
	if err := w.add(digestEntry, []byte(sum.String()+"\n")); err != nil {
		return sum, err
	}
	return sum, w.tar.Close()
}

// reader reads the entries that its caller expects, and no others. Its errors quote nothing of the stream.
type reader struct {
	source io.Reader
	tar    *tar.Reader
	digest digester
	next   *tar.Header // read ahead by has
	copy   *writer     // if set, gets what read returns
}

func newReader(r io.Reader) *reader {
	return &reader{source: r, tar: tar.NewReader(r), digest: digester{blake3.New()}}
}

// has reports whether the next entry has that name.
func (r *reader) has(name string) (bool, error) {
	if r.next == nil {
		next, err := r.tar.Next()
		if err != nil {
			return false, unreadable(err)
		}
		r.next = next
	}
	return r.next.Name == name && r.next.Typeflag == tar.TypeReg, nil
}

// open returns the content of the next entry, which must be read to its end.
func (r *reader) open(name string, limit int64) (content io.Reader, size int64, err error) {
	found, err := r.has(name)
	if err != nil {
		return nil, 0, err
	}
	size, r.next = r.next.Size, nil
	switch {
	case !found:
		return nil, 0, fault.Corrupt.Errorf("another entry is in the place of %s", name)
	case size > limit:
		return nil, 0, fault.Invalid.Errorf("%s has %d bytes, but the limit is %d", name, size, limit)
	}
	r.digest.begin(name, size)
	return io.TeeReader(r.tar, r.digest), size, nil
}

func (r *reader) read(name string, limit int64) ([]byte, error) {
	content, size, err := r.open(name, limit)
	if err != nil {
		return nil, err
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(content, data); err != nil {
		return nil, unreadable(err)
	}
	if r.copy != nil {
		err = r.copy.add(name, data)
	}
	return data, err
}

func (r *reader) readJSON(name string, document any) error {
	text, err := r.read(name, maxDocumentBytes)
	if err != nil {
		return err
	}
	return decodeJSON(name, text, document)
}

// decodeJSON refuses unknown members, since importing without them would lose something.
func decodeJSON(name string, text []byte, document any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode(document) != nil {
		return fault.Corrupt.Errorf("%s is not what this bobr writes there", name)
	}
	return nil
}

// finish checks the digest, and that the stream ends with it.
func (r *reader) finish() (ref.Digest, error) {
	sum := r.digest.sum()
	r.copy = nil
	recorded, err := r.read(digestEntry, int64(len(sum.String())+1))
	if err != nil {
		return sum, err
	}
	if string(recorded) != sum.String()+"\n" {
		return sum, fault.Corrupt.Errorf("its content does not match its digest")
	}
	// The archive's padding and end are read too, so that the compression's own checksum is.
	const trailerLimit = 64 << 10
	rest, err := io.ReadAll(io.LimitReader(r.source, trailerLimit))
	if err != nil {
		return sum, unreadable(err)
	}
	if len(rest) == trailerLimit || len(bytes.Trim(rest, "\x00")) > 0 {
		return sum, fault.Corrupt.Errorf("more follows its end")
	}
	return sum, nil
}

// unreadable explains an error of the archive or of the compression. One of the source itself has a category already.
func unreadable(err error) error {
	if _, ok := errors.AsType[fault.Kind](err); ok {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Corrupt.Errorf("it is cut off")
	}
	return fault.Corrupt.Errorf("it is damaged, or no export of a run: %v", err)
}

// categorised gives the errors of a file or pipe a category, so that they are not taken for damage.
type categorised struct{ io.Reader }

func (c categorised) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fault.KindOf(err).Errorf("%w", err)
	}
	return n, err
}
