package repoformat

import (
	"context"
	"io"
	"strings"

	"bobr/lib/builds/object"
)

// TarWriter writes a stream in the tar profile, and hashes what it writes. Add
// entries depth first, each directory before its children and siblings in byte order.
type TarWriter struct {
	w      io.Writer
	block  block
	limits tarLimits
	tree   object.Tree
}

// NewTarWriter starts a stream.
func NewTarWriter(w io.Writer) *TarWriter { return &TarWriter{w: w} }

// Add writes an entry and, for a file, its content.
func (t *TarWriter) Add(ctx context.Context, e TarEntry, content io.Reader) (err error) {
	if err := t.limits.admit(e); err != nil {
		return err
	}
	if err := t.headers(e); err != nil {
		return err
	}
	var hash object.Hash
	if e.Kind == object.File {
		exact := &io.LimitedReader{R: content, N: e.Size}
		if hash, err = CopyFile(ctx, t.w, exact, e); err != nil {
			return err
		}
		if exact.N > 0 {
			return invalid("%q shrank while it was read", e.Path)
		}
	}
	if err := e.AddTo(&t.tree, hash); err != nil {
		return err
	}
	return t.zeros(padding(e.Size))
}

func (t *TarWriter) headers(e TarEntry) error {
	const overridden = "placeholder"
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
	return t.header(h)
}

func (t *TarWriter) longValue(kind byte, value string) error {
	size := int64(len(value)) + 1
	if err := t.header(tarHeader{kind: kind, path: longEntryName, mode: 0o644, size: size}); err != nil {
		return err
	}
	_, err := io.WriteString(t.w, value+strings.Repeat("\x00", 1+int(padding(size))))
	return err
}

func (t *TarWriter) header(h tarHeader) error {
	h.encode(&t.block)
	_, err := t.w.Write(t.block[:])
	return err
}

func (t *TarWriter) zeros(n int64) error {
	t.block = block{}
	_, err := t.w.Write(t.block[:n])
	return err
}

// Close ends the stream and returns the directory's hash.
func (t *TarWriter) Close() (object.Hash, error) {
	_, err := t.w.Write(make([]byte, 2*blockLen))
	return t.tree.Hash(), err
}
