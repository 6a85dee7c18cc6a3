package recipe

import (
	"fmt"
	"hash/crc32"
	"strings"

	"bobr/lib/builds/object"
)

// Sanitize replaces each character outside A-Z a-z 0-9 . _ - by "_".
func Sanitize(name string) string {
	return strings.Map(func(r rune) rune {
		if object.OutsideNames(r) {
			return '_'
		}
		return r
	}, name)
}

// NameOfPath makes a recipe's name of a path, keeping its end if it is too long.
// A path in another script would be all "_", so it also gets a digest.
func NameOfPath(path string) string {
	name := Sanitize(path)
	if len(name) != len(path) {
		name += fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(path)))
	}
	return name[max(0, len(name)-object.MaxName):]
}

func isWordByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_'
}

// IsIdentifier reports whether s matches [A-Za-z_][A-Za-z0-9_]*.
func IsIdentifier(s string) bool {
	for i := range len(s) {
		if !isWordByte(s[i]) {
			return false
		}
	}
	return s != "" && (s[0] < '0' || s[0] > '9')
}
