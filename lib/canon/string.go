package canon

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x8080808080808080
)

// specials sets the high bit of the first byte of w that is a quote, a backslash or a
// control character. Later bytes may be marked wrongly.
func specials(w uint64) uint64 {
	// Flipping one bit turns the quote into 0x20 and keeps the control characters below it.
	low := (w ^ eachByte*0x02) - eachByte*0x21
	backslash := (w ^ eachByte*'\\') - eachByte
	return (low | backslash) &^ w & highBits
}

// nextSpecial returns the offset of the first quote, backslash or control character from i on, or len(s).
func nextSpecial(s []byte, i int) int {
	for ; i+8 <= len(s); i += 8 {
		if m := specials(binary.LittleEndian.Uint64(s[i : i+8])); m != 0 {
			return i + bits.TrailingZeros64(m)/8
		}
	}
	for i < len(s) && s[i] != '"' && s[i] != '\\' && s[i] >= ' ' {
		i++
	}
	return i
}

// text reads the string at i. What is already canonical is copied in runs.
func (p *Parser) text(i int) int {
	src, run := p.src, i
	for i++; ; {
		i = nextSpecial(src, i)
		switch c := at(src, i); {
		case c == '"':
			p.out = append(p.out, src[run:i+1]...)
			return i + 1
		case c != '\\':
			return p.fail(i, "a string holds a raw line break, tab or other control character, or lacks its closing quote")
		case unescaped(at(src, i+1)) != 0:
			i += 2
		default:
			p.out = append(p.out, src[run:i]...)
			i = p.escape(i)
			if i == failed {
				return failed
			}
			run = i
		}
	}
}

// NotUTF8 is the Reason of an Error about bytes that are not text.
const NotUTF8 = "the text is not valid UTF-8"

// unescaped returns the byte for which a canonical two-character escape stands, or 0.
func unescaped(c byte) byte {
	switch c {
	case '"', '\\':
		return c
	case 'n':
		return '\n'
	case 't':
		return '\t'
	case 'r':
		return '\r'
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	}
	return 0
}

// escape reads an escape at i that may have to be spelled otherwise.
func (p *Parser) escape(i int) int {
	if at(p.src, i+1) == '/' {
		p.out = append(p.out, '/')
		return i + 2
	}
	r, end := codeUnit(p.src[i:]), i+6
	if r < 0 {
		return p.fail(i, "a string holds an invalid escape")
	}
	if utf16.IsSurrogate(r) {
		r = utf16.DecodeRune(r, codeUnit(p.src[end:]))
		if r == utf8.RuneError {
			return p.fail(i, "a string holds half of a surrogate pair")
		}
		end += 6
	}
	if r < ' ' || r == '"' || r == '\\' {
		p.out = appendEscape(p.out, byte(r))
	} else {
		p.out = utf8.AppendRune(p.out, r)
	}
	return end
}

// codeUnit returns the value of the \uXXXX that starts s, or -1.
func codeUnit(s []byte) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	var r rune
	for _, c := range s[2:6] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' <= 5:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	const short = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu"
	switch {
	case c >= ' ':
		return append(dst, '\\', c)
	case short[c] != 'u':
		return append(dst, '\\', short[c])
	}
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}

// AppendString appends s, which must be valid UTF-8, as a canonical JSON string.
func AppendString[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(AppendEscaped(append(dst, '"'), []byte(s)), '"')
}

// AppendEscaped is AppendString without the quotes, for a string that comes in pieces.
func AppendEscaped(dst, text []byte) []byte {
	for run := 0; ; {
		i := nextSpecial(text, run)
		dst = append(dst, text[run:i]...)
		if i == len(text) {
			return dst
		}
		dst = appendEscape(dst, text[i])
		run = i + 1
	}
}

// String returns s, which must be valid UTF-8, as a Value.
func String(s string) Value { return AppendString(make([]byte, 0, len(s)+2), s) }

// appendUnescaped appends the text of a canonical string's inside.
func appendUnescaped(dst, s []byte) []byte {
	for {
		i := bytes.IndexByte(s, '\\')
		if i < 0 {
			return append(dst, s...)
		}
		dst = append(dst, s[:i]...)
		if c := unescaped(s[i+1]); c != 0 {
			dst, s = append(dst, c), s[i+2:]
		} else {
			dst, s = append(dst, byte(codeUnit(s[i:]))), s[i+6:]
		}
	}
}

// CompareStrings orders two strings by the bytes of their text, as member names are.
func CompareStrings(a, b Value) int {
	i := 1
	for ; i+8 < min(len(a), len(b)); i += 8 {
		if w := binary.LittleEndian.Uint64(a[i:]); w != binary.LittleEndian.Uint64(b[i:]) || specials(w) != 0 {
			break
		}
	}
	for ; i < len(a)-1 && i < len(b)-1; i++ {
		if a[i] == '\\' || b[i] == '\\' {
			return bytes.Compare(a.Bytes(), b.Bytes())
		}
		if a[i] != b[i] {
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}
