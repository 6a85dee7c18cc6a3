package canon

import (
	"bytes"
	"math"
	"strconv"
)

const (
	integerRange = "an integer is outside the 64-bit range"
	floatRange   = "a number is too large or too small for a 64-bit float"
	quoteIt      = "write it as a string to keep every digit"

	// exactDigits is how many decimal digits always survive a round trip through a float.
	exactDigits = 15
)

func skipDigits(src []byte, i int) int {
	for i < len(src) && src[i]-'0' <= 9 {
		i++
	}
	return i
}

func (p *Parser) number(start int) int {
	src, first := p.src, start
	if src[start] == '-' {
		first++
	}
	point := skipDigits(src, first)
	if point == first {
		return p.noValue(start)
	}
	if src[first] == '0' && point > first+1 {
		return p.failWithHint(start, "a number starts with a zero", quoteIt)
	}
	end := point
	if at(src, point) == '.' {
		end = skipDigits(src, point+1)
		if end == point+1 {
			return p.fail(end, "expected a digit after the decimal point")
		}
	}
	switch {
	case at(src, end)|0x20 == 'e':
		return p.exponent(start, end+1)
	case end == point:
		return p.integer(start, end)
	}
	last := end
	for last > point+2 && src[last-1] == '0' {
		last--
	}
	// A short decimal that is not tiny is its own shortest form.
	if last-first <= exactDigits+1 && !bytes.HasPrefix(src[first:last], []byte("0.00000")) {
		p.out = append(p.out, src[start:last]...)
		return end
	}
	return p.float(start, end)
}

func (p *Parser) exponent(start, i int) int {
	if c := at(p.src, i); c == '+' || c == '-' {
		i++
	}
	end := skipDigits(p.src, i)
	if end == i {
		return p.fail(i, "expected a digit in the exponent")
	}
	return p.float(start, end)
}

func (p *Parser) integer(start, end int) int {
	literal, limit := p.src[start:end], "18446744073709551615"
	if literal[0] == '-' {
		limit = "-9223372036854775808"
	}
	if len(literal) > len(limit) || len(literal) == len(limit) && string(literal) > limit {
		return p.failWithHint(start, integerRange, quoteIt)
	}
	p.out = append(p.out, literal...)
	if string(literal) == "-0" {
		p.out = append(p.out, ".0"...)
	}
	return end
}

func (p *Parser) float(start, end int) int {
	f, ok := parseFloat(p.src[start:end])
	if !ok {
		return p.failWithHint(start, floatRange, quoteIt)
	}
	p.out = AppendFloat(p.out, f)
	return end
}

// parseFloat reads a well-formed decimal, unless it overflows or vanishes.
func parseFloat(literal []byte) (float64, bool) {
	f, err := strconv.ParseFloat(string(literal), 64)
	if f == 0 {
		if i := bytes.IndexAny(literal, "123456789eE"); i >= 0 && literal[i] <= '9' {
			return 0, false
		}
	}
	return f, err == nil
}

// AppendFloat appends f, which must be finite, in canonical form: the shortest digits
// that read back exactly, always with a point or an exponent.
func AppendFloat(dst []byte, f float64) []byte {
	if abs := math.Abs(f); abs == 0 || 1e-5 <= abs && abs < 1e16 {
		dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
		if f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); dst[n-4] == 'e' && dst[n-2] == '0' {
		dst = append(dst[:n-2], dst[n-1])
	}
	return dst
}
