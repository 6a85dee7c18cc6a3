package canon

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

const (
	// yamlBudget bounds what aliases and merges may expand to: each value costs
	// yamlValueCost, and each string and key its bytes.
	yamlBudget    = 256 << 20
	yamlValueCost = 64
)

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
	w.budget -= cost
	if w.budget < 0 {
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
	if key.Style == 0 && (strings.HasPrefix(key.Value, "\u00a0") || strings.Contains(key.Value, ":\u00a0")) {
		return nodeError(key, "a no-break space (U+00A0) is part of this key, since YAML does not take it for a space",
			"type an ordinary space in its place, or put the key in quotes")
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
		source = resolveAlias(source)
		if source.Kind != yaml.MappingNode {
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
