package recipe

import (
	"encoding/json"
	"fmt"

	"bobr/lib/builds/object"
)

// Keys is what is known of a node before anything is built.
type Keys struct {
	Node  string          `json:"node"`
	Name  string          `json:"name"`
	Tag   string          `json:"tag"`
	Build object.BuildKey `json:"build_key"`
	Reuse object.ReuseKey `json:"reuse_key,omitzero"` // only of a builder whose inputs are all Sources
}

// Keys returns the node's keys.
func (n *Node) Keys() Keys {
	keys := Keys{Node: n.ID, Name: n.Name, Tag: n.Tag, Build: n.Key}
	var hashes []object.Hash
	for _, input := range n.Inputs {
		if input.Node.IsSource() {
			hashes = append(hashes, input.Node.Declared())
		}
	}
	if !n.IsSource() && len(hashes) == len(n.Inputs) {
		keys.Reuse = n.ReuseKey(hashes)
	}
	return keys
}

// Dot draws the plan for Graphviz. It shows names, tags and input names, none of which needs escaping.
func (p *Plan) Dot() []byte {
	b := []byte("digraph bobr {\n  rankdir=LR;\n  node [shape=box];\n")
	for _, n := range p.Nodes {
		b = fmt.Appendf(b, "  n%d [label=\"%s\\n%s %.12s\"];\n", n.Index, n.Name, n.Tag, n.Key)
		for _, input := range n.Inputs {
			b = fmt.Appendf(b, "  n%d -> n%d [label=\"%s\"];\n", input.Node.Index, n.Index, input.Name)
		}
	}
	for _, goal := range p.Goals {
		b = fmt.Appendf(b, "  n%d [style=bold];\n", goal.Index)
	}
	return append(b, "}\n"...)
}

// Catalog lists the plan's nodes for a run's log directory. It holds no config and no origin.
func (p *Plan) Catalog() ([]byte, error) {
	type entry struct {
		Name string `json:"name"`
		Tag  string `json:"tag"`
	}
	nodes := make(map[string]entry, len(p.Nodes))
	for _, n := range p.Nodes {
		nodes[n.ID] = entry{n.Name, n.Tag}
	}
	return json.Marshal(struct {
		Schema string           `json:"schema"`
		Nodes  map[string]entry `json:"nodes"`
	}{"bobr-recipe-catalog-v1", nodes})
}
