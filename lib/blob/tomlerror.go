package blob

import (
	"bytes"
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"bobr/lib/canon"
)

// describeTOML restates a syntax error in characters. The library counts columns in
// bytes, and names a character beyond ASCII by its first byte.
func describeTOML(text []byte, syntax *toml.DecodeError) (line, column int, reason string) {
	line, column = syntax.Position()
	lines := bytes.Split(text, []byte("\n"))
	lineText := lines[min(line, len(lines))-1]
	offset := min(column-1, len(lineText))
	reason = syntax.Error()
	rest := bytes.TrimPrefix(lineText[offset:], []byte(`\`)) // a bad escape is placed at its backslash
	switch r, _ := utf8.DecodeRune(rest); {
	case len(rest) > 0 && r >= utf8.RuneSelf:
		reason = "unexpected here: " + cmp.Or(canon.Lookalike(rest), fmt.Sprintf("the character %U", r))
	case r == '\r' && len(rest) > 1:
		reason = "a line ends in a carriage return alone; save the file with Unix or Windows line ends"
	case bytes.HasPrefix(rest, []byte("```")):
		reason = "this is a Markdown code fence; remove it"
	}
	return line, utf8.RuneCount(lineText[:offset]) + 1, reason
}
