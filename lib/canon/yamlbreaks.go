package canon

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v4"
)

// YAML 1.2 takes U+0085, U+2028 and U+2029 for text. YAML 1.1 ends a line at them, and so
// does the library, which then drops the spaces around them. To be read as text they are
// replaced by private-use characters, and put back in the syntax tree.
var (
	unicodeBreaks = [...]string{"\u0085", "\u2028", "\u2029"}
	placeholders  = [...]string{"\U0010fffb", "\U0010fffc", "\U0010fffd"}
)

func hasUnicodeBreak(src []byte) bool { return firstOf(src, unicodeBreaks) < len(src) }

// firstOf returns the offset of the first of the characters in src, or its length.
func firstOf(src []byte, characters [3]string) int {
	for _, character := range characters {
		src, _, _ = bytes.Cut(src, []byte(character))
	}
	return len(src)
}

// parseWithUnicodeBreaks reads a document by both versions, since both are still written.
// It is refused if they give different values.
func parseWithUnicodeBreaks(src []byte, key string) (Value, []Position, error) {
	ambiguous := &Error{
		Reason: "a U+0085, U+2028 or U+2029, from here on, is text in YAML 1.2 but a line break in 1.1",
		Hint:   `write it as \u0085, \u2028 or \u2029 within double quotes`,
	}
	ambiguous.Line, ambiguous.Column = Advance(1, 1, src[:firstOf(src, unicodeBreaks)], '\n')
	if firstOf(src, placeholders) < len(src) || bytes.Contains(bytes.ToLower(src), []byte(`\u0010fff`)) {
		return nil, nil, ambiguous
	}
	parse := func(text []byte) (Value, []Position, error) {
		root, err := yamlRoot(text)
		if err != nil {
			return nil, nil, err
		}
		restoreBreaks(root)
		return convertYAML(root, key, len(text))
	}
	hidden := src
	for i, character := range unicodeBreaks {
		hidden = bytes.ReplaceAll(hidden, []byte(character), []byte(placeholders[i]))
	}
	asText, starts, err := parse(hidden)
	asBreaks, breakStarts, breaksErr := parse(src)
	switch {
	case breaksErr != nil:
		return asText, starts, err
	case err != nil:
		return asBreaks, breakStarts, nil
	case !bytes.Equal(asText, asBreaks):
		return nil, nil, ambiguous
	}
	return asText, starts, nil
}

func restoreBreaks(n *yaml.Node) {
	for i, placeholder := range placeholders {
		n.Value = strings.ReplaceAll(n.Value, placeholder, unicodeBreaks[i])
	}
	for _, child := range n.Content {
		restoreBreaks(child)
	}
}
