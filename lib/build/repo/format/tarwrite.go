package format

import (
	"io"
	"strings"

	"bobr/lib/build/object"
)

// TarWriter writes a stream in the tar profile. Add entries depth first, each
// directory before its children and siblings in byte order.
type TarWriter struct {
	w      io.Writer
	block  block
	buffer []byte
	limits tarLimits
}

// NewTarWriter starts a stream.
func NewTarWriter(w io.Writer) *TarWriter { return &TarWriter{w: w, buffer: make([]byte, 64<<10)} }

// Add writes an entry and, for a file, its content.
func (t *TarWriter) Add(e TarEntry, content io.Reader) error {
	const overridden = "placeholder"
	if err := t.limits.admit(e); err != nil {
		return err
	}
	h := tarHeader{kind: typeFile, path: e.Path, target: e.Target, mode: 0o644, size: e.Size}
	switch {
	case e.Kind == object.Dir:
		h.kind, h.mode = typeDir, 0o755
	case e.Kind == object.Symlink:
		h.kind, h.mode = typeSymlink, 0o777
	case e.Executable:
		h.mode = 0o755
	}
	if _, _, fits := splitPath(e.Path); !fits {
		if err := t.longValue(typeLongPath, e.Path); err != nil {
			return err
		}
		h.path = overridden
	}
	if len(e.Target) > nameLen {
		if err := t.longValue(typeLongTarget, e.Target); err != nil {
			return err
		}
		h.target = overridden
	}
	return t.write(h, content)
}

func (t *TarWriter) longValue(kind byte, value string) error {
	return t.write(tarHeader{kind: kind, path: longEntryName, mode: 0o644, size: int64(len(value)) + 1}, strings.NewReader(value+"\x00"))
}

func (t *TarWriter) write(h tarHeader, content io.Reader) error {
	h.encode(&t.block)
	if _, err := t.w.Write(t.block[:]); err != nil || h.size == 0 {
		return err
	}
	n, err := io.CopyBuffer(t.w, io.LimitReader(content, h.size), t.buffer)
	if err != nil {
		return err
	}
	if n < h.size {
		return invalid("%q shrank while it was read", h.path)
	}
	return t.zeros(padding(h.size))
}

func (t *TarWriter) zeros(n int64) error {
	clear(t.buffer[:n])
	_, err := t.w.Write(t.buffer[:n])
	return err
}

// Close ends the stream.
func (t *TarWriter) Close() error { return t.zeros(2 * blockLen) }
