package archive

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"bobr/lib/fault"
	"bobr/lib/observe"
)

// MaxPathBytes bounds a member's name and a link's target.
const MaxPathBytes = 4095

// Unpack extracts an archive into dir, an empty directory. A damaged or hostile
// archive is a fault.Invalid, and leaves dir partly filled.
func Unpack(ctx context.Context, file *io.SectionReader, format Format, dir string, progress *observe.Task) error {
	x, err := NewExtractor(dir)
	if err != nil {
		return err
	}
	defer x.Close()
	u := unpacker{ctx, x, progress}
	if format == Zip {
		return u.zip(file)
	}
	stream := Decompress(io.TeeReader(file, progress), format)
	defer stream.Close()
	return u.tar(stream)
}

type unpacker struct {
	ctx      context.Context
	to       *Extractor
	progress *observe.Task
}

func (u unpacker) tar(stream io.Reader) error {
	members := tar.NewReader(noEOF{stream})
	for {
		header, err := members.Next()
		if err == io.EOF { // only the end marker gives exactly this
			// A compressed stream's checksum comes last.
			_, err := io.Copy(io.Discard, Content(u.ctx, stream))
			return err
		}
		if err != nil {
			return Damaged(err)
		}
		if err := u.tarMember(header, members); err != nil {
			return err
		}
	}
}

func (u unpacker) tarMember(h *tar.Header, content io.Reader) error {
	if err := u.admit(h.Name, h.Size); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeXGlobalHeader:
		return nil
	case tar.TypeDir:
		return u.to.Dir(h.Name)
	case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
		return u.to.File(h.Name, h.Mode&0o111 != 0, Content(u.ctx, content))
	case tar.TypeSymlink:
		return u.to.Symlink(h.Name, h.Linkname)
	case tar.TypeLink:
		return u.to.Copy(h.Name, h.Linkname)
	}
	return special(h.Name)
}

func (u unpacker) zip(file *io.SectionReader) error {
	members, err := zip.NewReader(file, file.Size())
	if err != nil {
		return Damaged(err)
	}
	members.RegisterDecompressor(zip.Deflate, reusedInflater())
	for _, member := range members.File {
		if err := u.zipMember(member); err != nil {
			return err
		}
		u.progress.Add(0, int64(member.CompressedSize64))
	}
	return nil
}

// reusedInflater serves one member at a time.
func reusedInflater() zip.Decompressor {
	inflater := flate.NewReader(nil)
	return func(r io.Reader) io.ReadCloser {
		_ = inflater.(flate.Resetter).Reset(r, nil)
		return inflater
	}
}

func (u unpacker) zipMember(member *zip.File) error {
	if err := u.admit(member.Name, int64(min(member.UncompressedSize64, 1<<62))); err != nil {
		return err
	}
	mode := member.Mode()
	switch {
	case mode.IsDir():
		return u.to.Dir(member.Name)
	case !mode.IsRegular() && mode.Type() != fs.ModeSymlink:
		return special(member.Name)
	case member.Flags&1 != 0:
		return memberError(member.Name, fault.Invalid.Errorf("it is encrypted"))
	}
	content, err := member.Open()
	if err != nil {
		return memberError(member.Name, Damaged(err))
	}
	defer content.Close()
	if mode.IsRegular() {
		return u.to.File(member.Name, mode&0o111 != 0, Content(u.ctx, content))
	}
	target, err := io.ReadAll(io.LimitReader(Content(u.ctx, content), MaxPathBytes+1))
	if err != nil {
		return memberError(member.Name, err)
	}
	return u.to.Symlink(member.Name, string(target))
}

// admit refuses a member past the limits before anything of it is written.
func (u unpacker) admit(name string, size int64) error {
	u.progress.Add(1, 0)
	if len(name) > MaxPathBytes {
		return memberError(name, fault.Invalid.Errorf("its name is longer than %d bytes", MaxPathBytes))
	}
	return cmp.Or(u.ctx.Err(), memberError(name, u.to.space.Fits(size)))
}

func special(name string) error {
	return memberError(name, fault.Invalid.Errorf("it is a device, a FIFO or another special file"))
}

// noEOF turns the end of input into an error, because archive/tar takes a cut
// between two members for the end of the archive.
type noEOF struct{ io.Reader }

func (e noEOF) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if n > 0 && err == io.EOF {
		return n, nil
	}
	return n, unexpectedEOF(err)
}

func unexpectedEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // the contract of io.Reader
		return io.ErrUnexpectedEOF
	}
	return err
}

// Content reads from an archive until ctx ends. Its errors have passed through Damaged.
func Content(ctx context.Context, r io.Reader) io.Reader { return content{ctx, r} }

type content struct {
	ctx context.Context
	r   io.Reader
}

func (c content) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := c.r.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // the contract of io.Reader
		err = Damaged(err)
	}
	return n, err
}

// Damaged blames a decoder's error on the archive, unless it came from the disk.
func Damaged(err error) error {
	if _, ok := errors.AsType[*os.PathError](err); ok {
		return err
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, xz.ErrBuf):
		return fault.Invalid.Errorf("the archive is truncated")
	case errors.Is(err, xz.ErrMemlimit):
		return fault.Invalid.Errorf("the archive needs an xz dictionary of more than %d MiB", maxXzDictionary>>20)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fault.Invalid.Errorf("the archive needs a zstd window of more than %d MiB", maxZstdWindow>>20)
	}
	return fault.Invalid.Errorf("the archive is damaged: %w", err)
}
