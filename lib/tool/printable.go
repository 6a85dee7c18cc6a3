package tool

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable spells out, as \uXXXX, whatever a terminal would obey instead of
// show, except the characters in keep. Inside a JSON string the spelling keeps the value.
func Printable(text, keep string) string {
	obeyed := func(r rune) bool {
		return (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r)
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, obeyed) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if obeyed(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
