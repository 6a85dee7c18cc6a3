package object

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"

	"bobr/lib/fault"
)

// HashTar computes the object hash of the directory in an uncompressed tar stream.
func HashTar(ctx context.Context, stream io.Reader) (Hash, error) {
	var tree Tree
	input := &endWatcher{Reader: bufio.NewReaderSize(stream, chunkSize)}
	archive := tar.NewReader(input)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && !input.ended:
			return tree.Hash(), nil
		case errors.Is(err, io.EOF):
			err = io.ErrUnexpectedEOF
		case err == nil, errors.Is(err, tar.ErrInsecurePath):
			err = tree.addMember(ctx, header, archive)
		}
		if err != nil {
			return Hash{}, explainTar(err)
		}
	}
}

// endWatcher tells an archive that ends with its end marker from one that just
// stops between two members, which archive/tar takes for the same.
type endWatcher struct {
	io.Reader
	ended bool
}

func (w *endWatcher) Read(buf []byte) (int, error) {
	n, err := w.Reader.Read(buf)
	w.ended = n == 0 && errors.Is(err, io.EOF)
	return n, err
}

func explainTar(err error) error {
	const hint = "give a whole, uncompressed archive; decompress it first, as in: gzip -dc a.tar.gz | bobr-hash tar -"
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Invalid.Errorf("the tar archive is cut off, or is none").WithHint(hint)
	case errors.Is(err, tar.ErrHeader), errors.Is(err, tar.ErrFieldTooLong):
		return fault.Invalid.Errorf("not a valid tar archive: %w", err).WithHint(hint)
	default:
		return err
	}
}

func (t *Tree) addMember(ctx context.Context, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		scan, err := Sum(ctx, nil, content)
		if err != nil {
			return err
		}
		return t.AddFile(header.Name, scan.Hash(Executable(uint32(header.Mode))))
	case tar.TypeDir:
		return t.AddDir(header.Name)
	case tar.TypeSymlink:
		return t.AddSymlink(header.Name, header.Linkname)
	case tar.TypeLink:
		hash, ok := t.fileAt(header.Linkname)
		if !ok {
			return fault.Invalid.Errorf("member %.200q is a hard link to %.200q, which is no earlier regular file",
				header.Name, header.Linkname)
		}
		return t.AddFile(header.Name, hash)
	case tar.TypeXGlobalHeader:
		return nil
	default:
		return fault.Invalid.Errorf("member %.200q has type %q: not a file, directory or link", header.Name, header.Typeflag)
	}
}
