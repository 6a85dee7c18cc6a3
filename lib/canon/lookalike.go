package canon

import (
	"fmt"
	"unicode"
	"unicode/utf8"
)

// Lookalike names the character that starts text if it is invisible or passes for ASCII
// syntax, as word processors and web pages leave them. Otherwise it returns "".
func Lookalike(text []byte) string {
	r, _ := utf8.DecodeRune(text)
	var name string
	switch {
	case r < utf8.RuneSelf:
		return ""
	case r == '\u00a0', r == '\u202f':
		name = "a no-break space"
	case r == '\ufeff':
		name = "a byte order mark"
	case unicode.IsSpace(r):
		name = "a typographic space"
	case unicode.In(r, unicode.Cf, unicode.Cc):
		name = "an invisible character"
	case unicode.Is(unicode.Quotation_Mark, r):
		name = "a typographic quote"
	case unicode.Is(unicode.Dash, r):
		name = "a typographic dash"
	case '\uff01' <= r && r <= '\uff5e':
		name = "a full-width character"
	default:
		return ""
	}
	return fmt.Sprintf("%s (%U)", name, r)
}
