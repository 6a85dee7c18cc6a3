package canon

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v4"
)

// A Position is a line and a column, both from 1.
type Position struct{ Line, Column int }

// ParseYAML converts one YAML document to canonical JSON. Only the library's syntax
// tree is used: its own typing reads 007 as 7 and dates as times.
func ParseYAML(src []byte) (Value, error) {
	v, _, err := ParseYAMLList(src, "")
	return v, err
}

// ParseYAMLList is ParseYAML for a document that is a list, or has one under key. It also
// returns where each element of that list starts.
func ParseYAMLList(src []byte, key string) (Value, []Position, error) {
	if err := CheckUTF8(src); err != nil {
		return nil, nil, err
	}
	src = withoutVersion(src)
	if hasUnicodeBreak(src) {
		return parseWithUnicodeBreaks(src, key)
	}
	root, err := yamlRoot(src)
	if err != nil {
		return nil, nil, err
	}
	return convertYAML(root, key, len(src))
}

func convertYAML(root *yaml.Node, key string, size int) (Value, []Position, error) {
	w := yamlWriter{out: make([]byte, 0, size), budget: yamlBudget}
	if err := w.value(root, 0); err != nil {
		return nil, nil, err
	}
	list := root
	if root.Kind == yaml.MappingNode {
		w.budget = yamlBudget
		members, err := w.members(root, 0)
		if err != nil || members[key] == nil {
			return w.out, nil, err
		}
		list = resolveAlias(members[key])
	}
	starts := make([]Position, len(list.Content))
	for i, element := range list.Content {
		starts[i] = Position{element.Line, element.Column}
	}
	return w.out, starts, nil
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
	for reread := 0; ; {
		root, err := loadDocument(src)
		cause, ok := errors.AsType[*yaml.LoadError](err)
		if !ok {
			return root, err
		}
		mended, offset := mendSlip(src, cause)
		if mended == nil {
			return nil, yamlSyntaxError(src, cause)
		}
		reread += offset + len(src)/64 // parsing stops at the slip; copying all of src costs far less
		if reread > maxRereadBytes {
			e := yamlSyntaxError(src, cause)
			e.Hint = `throughout the file, write ' for \' within double quotes, "-" for a lone - within brackets, and a space before a comment`
			return nil, e
		}
		src = mended
	}
}

func loadDocument(src []byte) (*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(src))
	if err != nil {
		return nil, err
	}
	var first, second yaml.Node
	if err := loader.Load(&first); errors.Is(err, io.EOF) {
		return nil, errorf("the YAML document is empty")
	} else if err != nil {
		return nil, err
	}
	switch err := loader.Load(&second); {
	case err == nil:
		return nil, nodeError(&second, "a second YAML document starts here", "keep one document in a file")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return first.Content[0], nil
}
