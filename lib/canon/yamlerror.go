package canon

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// yamlSyntaxError restates an error of the library with its place, and without any text of the document.
func yamlSyntaxError(src []byte, cause *yaml.LoadError) *Error {
	e := &Error{Line: cause.Mark.Line, Column: cause.Mark.Column, Reason: "invalid YAML: " + cause.Message, Hint: likelyCause(src)}
	switch {
	case cause.Stage == yaml.ReaderStage: // it runs ahead of the scanner, and knows only an offset
		e.Line, e.Column = Advance(1, 1, src[:min(cause.Mark.Index, len(src))], '\n')
		e.Hint = `write it as an escape, such as \x1b, within double quotes`
	case strings.HasPrefix(cause.Message, "unknown anchor"): // it quotes the alias, which is usually a word of some text
		e.Reason, e.Hint = "invalid YAML: an alias has no anchor before it", "put text that starts with * in quotes"
	case strings.HasSuffix(cause.Message, "in a YAML tag"): // it quotes the character
		e.Reason, e.Hint = "invalid YAML: a tag cannot hold this character", "put text that starts with ! in quotes"
	case cause.ContextMark.Line > 0 && cause.ContextMark.Line != e.Line:
		e.Reason += fmt.Sprintf(", %s that starts on line %d", cause.ContextMsg, cause.ContextMark.Line)
	}
	return e
}

// likelyCause looks for the slips that are hard to see, and that the library words obscurely.
func likelyCause(src []byte) string {
	number := 0
	for line := range bytes.Lines(src) {
		number++
		if bytes.HasPrefix(line, []byte("```")) {
			return fmt.Sprintf("line %d is a Markdown code fence; remove it", number)
		}
		if bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")) {
			return fmt.Sprintf("line %d is indented with a tab; YAML takes only spaces", number)
		}
		_, value, _ := bytes.Cut(line, []byte(":"))
		for _, text := range [][]byte{bytes.TrimLeft(line, " -"), value} {
			if name := Lookalike(text); name != "" {
				return fmt.Sprintf("line %d has %s where YAML may need plain ASCII", number, name)
			}
		}
	}
	return ""
}
