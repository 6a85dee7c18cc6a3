package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz" // ulikunitz/xz allocates whatever dictionary a header asks for, up to 4 GiB

	"bobr/lib/fault"
)

// Format is a kind of archive, named as in a recipe.
type Format string

// The formats.
const (
	Tar    Format = "tar"
	TarGz  Format = "tar-gz"
	TarXz  Format = "tar-xz"
	TarBz2 Format = "tar-bz2"
	TarZst Format = "tar-zst"
	Zip    Format = "zip"
)

// SniffLen is how many leading bytes Sniff looks at.
const SniffLen = 262

var signatures = [...]struct {
	format          Format
	magics, endings []string
}{
	{TarGz, []string{"\x1f\x8b"}, []string{".tar.gz", ".tgz"}},
	{TarXz, []string{"\xfd7zXZ\x00"}, []string{".tar.xz", ".txz"}},
	{TarBz2, []string{"BZh"}, []string{".tar.bz2", ".tbz2", ".tbz"}},
	{TarZst, []string{"\x28\xb5\x2f\xfd"}, []string{".tar.zst", ".tzst"}},
	{Zip, []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}, []string{".zip"}},
}

// Sniff returns the format that a file's leading bytes show, or "".
func Sniff(head []byte) Format {
	if len(head) >= SniffLen && string(head[257:262]) == "ustar" {
		return Tar // first, since a tar starts with a name, and that can be anything
	}
	for _, signature := range signatures {
		for _, magic := range signature.magics {
			if bytes.HasPrefix(head, []byte(magic)) {
				return signature.format
			}
		}
	}
	return ""
}

// ByName returns the format that a name's ending suggests, or "".
func ByName(name string) Format {
	for _, signature := range signatures {
		for _, ending := range signature.endings {
			if strings.HasSuffix(strings.ToLower(name), ending) {
				return signature.format
			}
		}
	}
	return ""
}

const (
	maxZstdWindow   = 128 << 20 // what the zstd program accepts unasked
	maxXzDictionary = 256 << 20 // four times that of xz -9
	readAhead       = 256 << 10
)

// Decompress returns the tar stream inside r, decoded on another core. Close it.
func Decompress(r io.Reader, format Format) io.ReadCloser {
	if format == Tar {
		return io.NopCloser(bufio.NewReaderSize(r, readAhead))
	}
	from, to := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		out := bufio.NewWriterSize(to, readAhead)
		err := decode(out, bufio.NewReaderSize(r, readAhead), format)
		_ = out.Flush()
		to.CloseWithError(err)
	}()
	return &decoded{bufio.NewReaderSize(from, readAhead), from, done}
}

type decoded struct {
	io.Reader
	pipe *io.PipeReader
	done chan struct{}
}

func (d *decoded) Close() error {
	_ = d.pipe.Close()
	<-d.done
	return nil
}

func decode(out io.Writer, in io.Reader, format Format) error {
	var (
		plain io.Reader
		err   error
	)
	switch format {
	case TarGz:
		plain, err = gzip.NewReader(in)
	case TarXz:
		plain, err = xz.NewReader(in, maxXzDictionary)
	case TarBz2:
		plain = bzip2.NewReader(in)
	case TarZst:
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err == nil {
			defer decoder.Close()
		}
		plain = decoder
	default:
		return fault.Invalid.Errorf("%q is not a kind of tar archive", format)
	}
	if err != nil {
		return unexpectedEOF(err)
	}
	n, err := io.Copy(out, plain)
	if n > 0 && isPadding(err) {
		return nil
	}
	return err
}

// isPadding recognises bytes after a whole compressed stream, such as the zeros
// that BSD tar adds. The tar's own end marker shows whether anything is missing.
func isPadding(err error) bool {
	return errors.Is(err, gzip.ErrHeader) || errors.Is(err, zstd.ErrMagicMismatch) ||
		errors.Is(err, bzip2.StructuralError("bad magic value in continuation file"))
}
