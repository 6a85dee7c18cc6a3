package repoformat

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"

	"bobr/lib/builds/object"
)

// ReadTar parses a stream in the tar profile and hands each entry, with a file's
// content, to visit. The result is the directory's hash, if visit returns that of each file.
func ReadTar(r io.Reader, visit func(TarEntry, io.Reader) (object.Hash, error)) (object.Hash, error) {
	t := tarReader{r: bufio.NewReaderSize(r, 64<<10)}
	var tree object.Tree
	for {
		entry, err := t.next()
		if errors.Is(err, io.EOF) {
			return tree.Hash(), t.end()
		}
		if err != nil {
			return object.Hash{}, err
		}
		content := &payload{t.r, entry.Size}
		hash, err := visit(entry, content)
		if err == nil {
			err = entry.AddTo(&tree, hash)
		}
		if err == nil {
			err = t.skipRest(content, entry.Size)
		}
		if err != nil {
			return object.Hash{}, err
		}
	}
}

type tarReader struct {
	r      *bufio.Reader
	block  block
	limits tarLimits
}

func (t *tarReader) fill(dst []byte) error {
	_, err := io.ReadFull(&payload{t.r, int64(len(dst))}, dst)
	return err
}

func (t *tarReader) zeros(n int64) error {
	if err := t.fill(t.block[:n]); err != nil {
		return err
	}
	if !isZero(t.block[:n]) {
		return invalid("the tar stream has data where it must have zeros")
	}
	return nil
}

func (t *tarReader) skipRest(content *payload, size int64) error {
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	return t.zeros(padding(size))
}

// header returns io.EOF at a zero block.
func (t *tarReader) header() (tarHeader, error) {
	if err := t.fill(t.block[:]); err != nil {
		return tarHeader{}, err
	}
	if t.block == (block{}) {
		return tarHeader{}, io.EOF
	}
	return t.block.decode()
}

func (t *tarReader) next() (TarEntry, error) {
	var longPath, longTarget string
	h, err := t.header()
	if err == nil && h.kind == typeLongPath {
		longPath, h, err = t.longValue(h, maxPath)
	}
	if err == nil && h.kind == typeLongTarget {
		longTarget, h, err = t.longValue(h, maxTarget)
	}
	if err != nil {
		return TarEntry{}, err
	}
	if _, _, fits := splitPath(longPath); longPath != "" && fits || longTarget != "" && len(longTarget) <= nameLen {
		return TarEntry{}, invalid("a long-name entry holds a value that fits a tar header")
	}
	h.path, h.target = cmp.Or(longPath, h.path), cmp.Or(longTarget, h.target)
	return t.entry(h)
}

// longValue reads the value of an L or K entry, and the header after it.
func (t *tarReader) longValue(h tarHeader, limit int64) (value string, following tarHeader, err error) {
	if h.path != longEntryName || h.target != "" || h.size < 2 || h.size > limit+1 {
		return "", h, invalid("a long-name entry is malformed, or longer than %d bytes", limit)
	}
	data := make([]byte, h.size)
	if err := t.fill(data); err != nil {
		return "", h, err
	}
	if bytes.IndexByte(data, 0) != len(data)-1 {
		return "", h, invalid("a long name does not end at its first NUL")
	}
	if err := t.zeros(padding(h.size)); err != nil {
		return "", h, err
	}
	if following, err = t.header(); errors.Is(err, io.EOF) {
		err = invalid("no entry follows a long name")
	}
	return string(data[:len(data)-1]), following, err
}

func (t *tarReader) entry(h tarHeader) (e TarEntry, err error) {
	e = TarEntry{Size: h.size, Target: h.target}
	switch h.kind {
	case typeFile, 0:
		e.Kind, e.Executable = object.File, object.Executable(uint32(h.mode))
	case typeDir:
		e.Kind = object.Dir
	case typeSymlink:
		e.Kind = object.Symlink
	default:
		return e, invalid("tar entry %.80q has type %q, which is not allowed here", h.path, h.kind)
	}
	if e.Path, err = normalizePath(h.path); err != nil {
		return e, err
	}
	return e, t.limits.admit(e)
}

func (t *tarReader) end() error {
	if err := t.zeros(blockLen); err != nil {
		return err
	}
	return (&payload{r: t.r}).end()
}
