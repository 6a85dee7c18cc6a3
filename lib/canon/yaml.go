package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ParseYAML converts one YAML document to canonical JSON. Only the library's syntax
// tree is used: its own typing reads 007 as 7 and dates as times.
func ParseYAML(src []byte) (Value, error) {
	v, _, err := ParseYAMLList(src, "")
	return v, err
}

// ParseYAMLList is ParseYAML for a document that is a list, or has one under key. It also
// returns the line and column at which each element of that list starts.
func ParseYAMLList(src []byte, key string) (v Value, starts [][2]int, err error) {
	return parseYAMLList(src, key, yamlPieceBytes)
}

func parseYAMLList(src []byte, key string, pieceBytes int) (v Value, starts [][2]int, err error) {
	if err := CheckUTF8(src); err != nil {
		return nil, nil, err
	}
	if i := bytes.Index(src, []byte("\u0085")); i >= 0 {
		e := errorf("the character U+0085 is text in YAML 1.2, but a line break in 1.1")
		e.Line, e.Column = Advance(1, 1, src[:i], '\n')
		e.Hint = `write it as \u0085 within double quotes`
		return nil, nil, e
	}
	src = withoutVersion(src)
	early := yamlPieces{key: key, yamlWriter: yamlWriter{budget: yamlBudget}}
	rest, err := early.take(src, pieceBytes)
	if err != nil {
		return nil, nil, err
	}
	root, err := yamlRoot(rest)
	if err != nil {
		return nil, nil, err
	}
	list := root
	if root.Kind == yaml.MappingNode {
		members, err := (&yamlWriter{budget: yamlBudget}).members(root, 0)
		list = members[key]
		if err != nil {
			return nil, nil, err
		}
	}
	w := yamlWriter{out: make([]byte, 0, len(early.out)+len(rest)), budget: early.budget, list: list, listStart: early.out}
	if err := w.value(root, 0); err != nil {
		return nil, nil, err
	}
	if list != nil {
		early.noteStarts(resolveAlias(list), 0)
	}
	return w.out, early.starts, nil
}

// withoutVersion makes a comment of the directive %YAML 1.2, which the library would refuse.
func withoutVersion(src []byte) []byte {
	offset := 0
	for line := range bytes.Lines(src) {
		text := bytes.TrimSpace(line)
		if string(text) == "%YAML 1.2" && line[0] == '%' {
			return slices.Concat(src[:offset], []byte("#"), src[offset:])
		}
		offset += len(line)
		if len(text) > 0 && text[0] != '#' && text[0] != '%' {
			break
		}
	}
	return src
}

func yamlRoot(src []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(src))
	var first, second yaml.Node
	if err := decoder.Decode(&first); err != nil {
		return nil, yamlSyntaxError(src, err)
	}
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, nodeError(&second, "a second YAML document starts here", "keep one document in a file")
	case !errors.Is(err, io.EOF):
		return nil, yamlSyntaxError(src, err)
	}
	return first.Content[0], nil
}

func yamlSyntaxError(src []byte, err error) error {
	if errors.Is(err, io.EOF) {
		return errorf("the YAML document is empty")
	}
	e := errorf("%s", strings.TrimPrefix(err.Error(), "yaml: "))
	if name, unknown := strings.CutPrefix(e.Reason, "unknown anchor '"); unknown {
		return unknownAnchor(src, strings.TrimSuffix(name, "' referenced"))
	}
	if _, err := fmt.Sscanf(e.Reason, "line %d:", &e.Line); err == nil {
		_, e.Reason, _ = strings.Cut(e.Reason, ": ")
	}
	e.Reason, e.Hint = "invalid YAML: "+e.Reason, likelyCause(src)
	return e
}

// unknownAnchor replaces an error that has no place and quotes the alias, which is usually a word of some text.
func unknownAnchor(src []byte, name string) error {
	e := &Error{Reason: "invalid YAML: an alias has no anchor before it", Hint: "put text that starts with * in quotes"}
	alias := []byte("*" + name)
	for from := 0; ; {
		i := bytes.Index(src[from:], alias)
		if i < 0 {
			return e
		}
		before := bytes.TrimRight(src[:from+i], " \t")
		if len(before) == 0 || strings.IndexByte(":-[{,\n", before[len(before)-1]) >= 0 {
			e.Line, e.Column = Advance(1, 1, src[:from+i], '\n')
			return e
		}
		from += i + 1
	}
}

// likelyCause looks for the slips that are hard to see, and that the library words obscurely.
func likelyCause(src []byte) string {
	number := 0
	for line := range bytes.Lines(src) {
		switch number++; {
		case bytes.HasPrefix(line, []byte("```")):
			return fmt.Sprintf("line %d is a Markdown code fence; remove it", number)
		case bytes.HasPrefix(bytes.TrimLeft(line, " "), []byte("\t")):
			return fmt.Sprintf("line %d is indented with a tab; YAML takes only spaces", number)
		case bytes.Contains(line, []byte(":\u00a0")), bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0")):
			return fmt.Sprintf("line %d has a no-break space where YAML needs an ordinary one", number)
		case bytes.ContainsAny(line, "\u2028\u2029"):
			return fmt.Sprintf(`line %d has U+2028 or U+2029, which ends a line here; write it as \u2028 or \u2029 within double quotes`, number)
		}
	}
	return ""
}
