package canon

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// maxRereadBytes bounds the text that is parsed again for slips, since each costs a new start.
const maxRereadBytes = 32 << 20

// mendSlip returns src without the slip at which the library stopped, and the slip's offset,
// or nil for any other error. These three break the standard, but have only one meaning,
// and datasets that were stored with them must keep their identities.
func mendSlip(src []byte, cause *yaml.LoadError) (mended []byte, offset int) {
	offset = byteOffset(src, cause.Mark.Index)
	before, rest := src[:offset], src[offset:]
	switch {
	case cause.Message == "found unknown escape character" && bytes.HasPrefix(rest, []byte(`\'`)): // "it\'s"
		return slices.Concat(before, rest[1:]), offset
	case cause.Message == "found a comment without preceding whitespace" && at(rest, 0) == '#': // "text"# comment
		return slices.Concat(before, []byte(" "), rest), offset
	case cause.Message == "found character that cannot start any token" && at(rest, 0) == '-': // [+, -]
		return slices.Concat(before, []byte(`"-"`), rest[1:]), offset
	}
	return nil, 0
}

func byteOffset(src []byte, characters int) (offset int) {
	for range characters {
		_, size := utf8.DecodeRune(src[offset:])
		offset += size
	}
	return offset
}
