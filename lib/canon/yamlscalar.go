package canon

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

const decimalDigits = "0123456789"

func appendScalar(dst []byte, n *yaml.Node) ([]byte, error) {
	kind, err := scalarKind(n)
	if err != nil {
		return dst, err
	}
	switch kind {
	case Null:
		return append(dst, "null"...), nil
	case Bool:
		return append(dst, strings.ToLower(n.Value)...), nil
	case Integer:
		return appendYAMLInteger(dst, n)
	case Float:
		if isNotFinite(n.Value) {
			return dst, nodeError(n, "infinity and NaN have no JSON form", "write null or a quoted string instead")
		}
		f, ok := parseFloat([]byte(n.Value))
		if !ok {
			return dst, nodeError(n, floatRange, quoteIt)
		}
		return AppendFloat(dst, f), nil
	default:
		return AppendString(dst, n.Value), nil
	}
}

// scalarKind decides how to read a scalar, by its tag, its quotes or its text.
func scalarKind(n *yaml.Node) (Kind, error) {
	var forced Kind
	switch explicitTag(n) {
	case "":
		if n.Style != 0 || n.Tag == "!" { // a lone ! makes a string, as quotes do
			return Text, nil
		}
		return plainKind(n.Value), nil
	case "!!str":
		return Text, nil
	case "!!null":
		forced = Null
	case "!!bool":
		forced = Bool
	case "!!int":
		forced = Integer
	case "!!float":
		forced = Float
	default:
		return Absent, unsupportedTag(n)
	}
	if plainKind(n.Value) != forced && (forced != Float || !isDecimal(unsigned(n.Value))) {
		return Absent, nodeError(n, "the value does not fit its tag "+n.Tag, "")
	}
	return forced, nil
}

func plainKind(s string) Kind {
	switch s {
	case "", "~", "null", "Null", "NULL":
		return Null
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool
	}
	digits, base := integerDigits(s)
	switch {
	case base == 10 && len(digits) > 1 && digits[0] == '0':
		return Text
	case base != 0:
		return Integer
	case isNotFinite(s), isDecimal(unsigned(s)):
		return Float
	}
	return Text
}

func unsigned(s string) string {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

func madeOf(s, alphabet string) bool { return s != "" && strings.TrimLeft(s, alphabet) == "" }

// integerDigits returns the digits and base of an integer; the base is 0 for other text.
func integerDigits(s string) (digits string, base int) {
	digits, base = unsigned(s), 10
	alphabet := decimalDigits
	switch digits[:min(2, len(digits))] {
	case "0x":
		digits, base, alphabet = digits[2:], 16, decimalDigits+"abcdefABCDEF"
	case "0o":
		digits, base, alphabet = digits[2:], 8, "01234567"
	case "0b":
		digits, base, alphabet = digits[2:], 2, "01"
	}
	if !madeOf(digits, alphabet) {
		return "", 0
	}
	return digits, base
}

func isDecimal(s string) bool {
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		if !madeOf(unsigned(s[i+1:]), decimalDigits) {
			return false
		}
		s = s[:i]
	}
	return madeOf(strings.Replace(s, ".", "", 1), decimalDigits)
}

func isNotFinite(s string) bool {
	switch unsigned(s) {
	case ".inf", ".Inf", ".INF":
		return true
	}
	return s == ".nan" || s == ".NaN" || s == ".NAN"
}

func appendYAMLInteger(dst []byte, n *yaml.Node) ([]byte, error) {
	digits, base := integerDigits(n.Value)
	magnitude, err := strconv.ParseUint(digits, base, 64)
	negative := n.Value[0] == '-' && magnitude != 0
	if err != nil || negative && magnitude > 1<<63 {
		return dst, nodeError(n, integerRange, quoteIt)
	}
	if negative {
		dst = append(dst, '-')
	}
	return strconv.AppendUint(dst, magnitude, 10), nil
}
