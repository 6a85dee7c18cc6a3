package repoformat

import (
	"bufio"
	"errors"
	"io"

	"github.com/fxamacker/cbor/v2"

	"bobr/lib/builds/fstree"
)

// Shape is what an envelope's payload decodes to.
type Shape byte

// The shapes.
const (
	FileObject Shape = iota // the bytes of a file
	DirObject               // a directory, as a stream in the tar profile
	FsFile                  // the bytes of an fs-file
)

// Header is all of an envelope but its payload.
type Header struct {
	Shape        Shape
	Executable   bool // of a FileObject
	fstree.Attrs      // of an FsFile
	Compressed   bool
	DecodedSize  int64
	PayloadSize  int64
}

// MaxHeader bounds the encoded size of a Header.
const MaxHeader = 128

const arrayOfTwo = 0x82

// metadata has the fields of every shape; each shape leaves some out.
type metadata struct {
	GID         *uint32 `cbor:"gid,omitempty"`
	UID         *uint32 `cbor:"uid,omitempty"`
	Kind        string  `cbor:"kind,omitempty"`
	Mode        *uint32 `cbor:"mode,omitempty"`
	Archive     string  `cbor:"archive,omitempty"`
	Executable  *bool   `cbor:"executable,omitempty"`
	Compression string  `cbor:"compression"`
	DecodedSize uint64  `cbor:"decoded_size"`
}

// Append appends the start of the envelope; PayloadSize bytes must follow it.
func (h Header) Append(dst []byte) []byte {
	m := metadata{Compression: "identity", DecodedSize: uint64(h.DecodedSize)}
	if h.Compressed {
		m.Compression = "zstd"
	}
	switch h.Shape {
	case FileObject:
		m.Kind, m.Executable = "file", &h.Executable
	case DirObject:
		m.Kind, m.Archive = "directory", "tar"
	case FsFile:
		m.UID, m.GID, m.Mode = &h.UID, &h.GID, &h.Mode
	}
	return appendByteStringHead(append(append(dst, arrayOfTwo), marshal(&m)...), uint64(h.PayloadSize))
}

// EnvelopeSize is the size of the header and the payload together.
func (h Header) EnvelopeSize() int64 { return int64(len(h.Append(nil))) + h.PayloadSize }

// Check refuses a header that the format does not allow.
func (h Header) Check() error {
	switch {
	case uint64(h.DecodedSize) > MaxDecoded:
		return invalid("the content is larger than 1 TiB")
	case uint64(h.PayloadSize) > MaxEnvelope, h.PayloadSize > MaxEnvelope-MaxHeader && h.EnvelopeSize() > MaxEnvelope:
		return invalid("the envelope is larger than 1 TiB")
	case h.Mode > fstree.MaxMode:
		return invalid("mode %#o has bits beyond the permissions", h.Mode)
	case !h.Compressed && h.PayloadSize != h.DecodedSize:
		return invalid("an uncompressed payload of %d bytes claims to hold %d", h.PayloadSize, h.DecodedSize)
	}
	return nil
}

// readHeader consumes the header of an envelope stored in that namespace.
func readHeader(r *bufio.Reader, in Namespace) (Header, error) {
	start, err := r.Peek(MaxHeader)
	if err != nil && !errors.Is(err, io.EOF) {
		return Header{}, err
	}
	h, length, ok := parseHeader(start)
	if !ok || (h.Shape == FsFile) != (in == Files) {
		return Header{}, invalid("not a valid envelope")
	}
	if _, err := r.Discard(length); err != nil {
		return Header{}, err
	}
	return h, h.Check()
}

// parseHeader accepts only what Append writes.
func parseHeader(start []byte) (h Header, length int, ok bool) {
	if len(start) == 0 {
		return h, 0, false
	}
	var m metadata
	rest, err := cbor.UnmarshalFirst(start[1:], &m)
	if err != nil {
		return h, 0, false
	}
	payloadSize, rest, ok := parseByteStringHead(rest)
	h = Header{Compressed: m.Compression == "zstd", DecodedSize: int64(m.DecodedSize), PayloadSize: int64(payloadSize)}
	switch {
	case m.Executable != nil:
		h.Shape, h.Executable = FileObject, *m.Executable
	case m.UID != nil && m.GID != nil && m.Mode != nil:
		h.Shape, h.UID, h.GID, h.Mode = FsFile, *m.UID, *m.GID, *m.Mode
	default:
		h.Shape = DirObject
	}
	length = len(start) - len(rest)
	return h, length, ok && string(h.Append(make([]byte, 0, MaxHeader))) == string(start[:length])
}
