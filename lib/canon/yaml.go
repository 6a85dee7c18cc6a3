package canon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// yamlBudget bounds what aliases and merges may expand to: each value costs
	// yamlValueCost, and each string and key its bytes.
	yamlBudget    = 256 << 20
	yamlValueCost = 64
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
	list, err := yamlRoot(src)
	if err != nil {
		return nil, nil, err
	}
	w := yamlWriter{out: make([]byte, 0, len(src)), budget: yamlBudget}
	if err := w.value(list, 0); err != nil {
		return nil, nil, err
	}
	if list.Kind == yaml.MappingNode {
		members, err := (&yamlWriter{budget: yamlBudget}).members(list, 0)
		if list = members[key]; list == nil {
			return w.out, nil, err
		}
	}
	for _, element := range resolveAlias(list).Content {
		starts = append(starts, [2]int{element.Line, element.Column})
	}
	return w.out, starts, nil
}

func yamlRoot(src []byte) (*yaml.Node, error) {
	if err := CheckUTF8(src); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(src))
	var first, second yaml.Node
	if err := decoder.Decode(&first); err != nil {
		return nil, yamlSyntaxError(err)
	}
	switch err := decoder.Decode(&second); {
	case err == nil:
		return nil, nodeError(&second, "a second YAML document starts here", "keep one document in a file")
	case !errors.Is(err, io.EOF):
		return nil, yamlSyntaxError(err)
	}
	return first.Content[0], nil
}

func yamlSyntaxError(err error) error {
	if errors.Is(err, io.EOF) {
		return errorf("the YAML document is empty")
	}
	e := errorf("%s", strings.TrimPrefix(err.Error(), "yaml: "))
	if _, err := fmt.Sscanf(e.Reason, "line %d:", &e.Line); err == nil {
		_, e.Reason, _ = strings.Cut(e.Reason, ": ")
	}
	e.Reason = "invalid YAML: " + e.Reason
	return e
}

func nodeError(n *yaml.Node, reason, hint string) error {
	return &Error{Line: n.Line, Column: n.Column, Reason: reason, Hint: hint}
}

func resolveAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// explicitTag returns the tag written before a node, or "".
func explicitTag(n *yaml.Node) string {
	if n.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	return n.Tag
}

type yamlWriter struct {
	out    []byte
	budget int
}

func (w *yamlWriter) charge(n *yaml.Node, cost int) error {
	if w.budget -= cost; w.budget < 0 {
		return nodeError(n, fmt.Sprintf("the YAML document expands to more than %d MiB", yamlBudget>>20), "")
	}
	return nil
}

// enter checks a list or mapping that lies inside depth others.
func enter(n *yaml.Node, tag string, depth int) error {
	if depth >= MaxDepth {
		return nodeError(n, fmt.Sprintf("lists and mappings nest more than %d deep, or an alias refers to itself", MaxDepth), "")
	}
	if explicit := explicitTag(n); explicit != "" && explicit != tag {
		return unsupportedTag(n)
	}
	return nil
}

func unsupportedTag(n *yaml.Node) error {
	return nodeError(n, "this YAML tag is not supported", "remove the tag, or put text that starts with ! in quotes")
}

func (w *yamlWriter) value(n *yaml.Node, depth int) (err error) {
	n = resolveAlias(n)
	if err := w.charge(n, yamlValueCost+len(n.Value)); err != nil {
		return err
	}
	switch n.Kind {
	case yaml.SequenceNode:
		return w.sequence(n, depth)
	case yaml.MappingNode:
		return w.mapping(n, depth)
	default:
		w.out, err = appendScalar(w.out, n)
		return err
	}
}

func (w *yamlWriter) sequence(n *yaml.Node, depth int) error {
	if err := enter(n, "!!seq", depth); err != nil {
		return err
	}
	w.out = append(w.out, '[')
	for _, element := range n.Content {
		w.out = AppendComma(w.out)
		if err := w.value(element, depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, ']')
	return nil
}

func (w *yamlWriter) mapping(n *yaml.Node, depth int) error {
	members, err := w.members(n, depth)
	if err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for _, name := range slices.Sorted(maps.Keys(members)) {
		w.out = AppendName(w.out, name)
		if err := w.value(members[name], depth+1); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

// members returns a mapping's own members and those that it merges.
func (w *yamlWriter) members(n *yaml.Node, depth int) (map[string]*yaml.Node, error) {
	if err := enter(n, "!!map", depth); err != nil {
		return nil, err
	}
	members := make(map[string]*yaml.Node, len(n.Content)/2)
	var merged *yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolveAlias(pair[0])
		if err := w.checkKey(key); err != nil {
			return nil, err
		}
		isMerge := key.Value == "<<" && key.Style == 0
		switch {
		case isMerge && merged == nil:
			merged = resolveAlias(pair[1])
		case isMerge || members[key.Value] != nil:
			return nil, nodeError(pair[0], "this key is repeated in its mapping", "")
		default:
			members[key.Value] = pair[1]
		}
	}
	if merged == nil {
		return members, nil
	}
	return members, w.merge(members, merged, depth)
}

func (w *yamlWriter) checkKey(key *yaml.Node) error {
	if key.Kind != yaml.ScalarNode {
		return nodeError(key, "a key is a list or a mapping", "put text that starts with [ or { in quotes")
	}
	if explicitTag(key) != "" {
		if _, err := appendScalar(nil, key); err != nil {
			return err
		}
	}
	return w.charge(key, len(key.Value))
}

// merge adds what members lacks from a mapping or a list of them, the earlier first.
func (w *yamlWriter) merge(members map[string]*yaml.Node, from *yaml.Node, depth int) error {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		if err := enter(from, "!!seq", depth); err != nil {
			return err
		}
		sources = from.Content
	}
	for _, source := range sources {
		if source = resolveAlias(source); source.Kind != yaml.MappingNode {
			return nodeError(source, "<< merges only a mapping or a list of mappings", `write "<<" in quotes for an ordinary key`)
		}
		more, err := w.members(source, depth+1)
		if err == nil {
			err = w.charge(source, yamlValueCost*(1+len(more)))
		}
		if err != nil {
			return err
		}
		for name, value := range more {
			if members[name] == nil {
				members[name] = value
			}
		}
	}
	return nil
}
