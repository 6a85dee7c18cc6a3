package canon

import (
	"bytes"
	"io"
	"unicode/utf8"

	fastutf8 "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\ufeff"
	replacement   = "\ufffd"
)

// ByteOrderMark returns the length of the mark that starts a file, if any, and the
// encoding that it announces: nil for UTF-8.
func ByteOrderMark(head []byte) (int, encoding.Encoding) {
	switch {
	case bytes.HasPrefix(head, []byte(byteOrderMark)):
		return len(byteOrderMark), nil
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		return 2, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		return 2, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return 0, nil
}

// Decoded reads text in enc as UTF-8. What enc cannot decode comes out as invalid UTF-8,
// so that the parser refuses it and says where.
func Decoded(r io.Reader, enc encoding.Encoding) io.Reader {
	spelling, _ := enc.NewEncoder().Bytes([]byte(replacement)) // most encodings have none
	return transform.NewReader(r, strictDecoder{enc.NewDecoder(), spelling})
}

// strictDecoder makes invalid UTF-8 of a U+FFFD that the library put in place of bad bytes.
type strictDecoder struct {
	transform.Transformer
	spelling []byte // of a U+FFFD that the source really holds
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	invented := bytes.Count(dst[:written], []byte(replacement))
	if invented > 0 && len(d.spelling) > 0 {
		invented -= bytes.Count(src[:read], d.spelling)
	}
	if invented > 0 {
		dst[bytes.Index(dst, []byte(replacement))] = 0xff
	}
	return written, read, err
}

// IsUTF8 is utf8.Valid in vector instructions, which the standard library lacks beyond ASCII.
func IsUTF8(text []byte) bool { return !fastutf8.Validate(text).IsInvalid() }

// CheckUTF8 returns an *Error that locates the first invalid byte of text, if it has one.
func CheckUTF8(text []byte) error {
	if IsUTF8(text) {
		return nil
	}
	err := &Error{Offset: firstInvalid(text), Reason: NotUTF8, Hint: utf8Hint}
	err.Line, err.Column = Advance(1, 1, text[:err.Offset], '\n')
	return err
}

const utf8Hint = "save the file as UTF-8"

// firstInvalid returns the offset of the first byte that is not UTF-8, or len(text).
func firstInvalid(text []byte) (offset int) {
	for {
		r, size := utf8.DecodeRune(text[offset:])
		if r == utf8.RuneError && size <= 1 {
			return offset
		}
		offset += size
	}
}
