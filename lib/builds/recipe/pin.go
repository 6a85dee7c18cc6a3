package recipe

import (
	"maps"
	"slices"
	"unicode/utf8"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Pinner supplies what a recipe file leaves out.
type Pinner interface {
	// Dir is the absolute directory that relative paths start from.
	Dir() string
	// Source hashes what a Path origin yields.
	Source(*PathOrigin) (object.Hash, error)
	// Tools finds and hashes the declared tools and the program of a Command.
	Tools(c *Command, declared []string) ([]Tool, error)
	// Host digests what is installed on this machine.
	Host() (string, error)
}

// ParseFile reads a recipe file from a document. Planning it calls pinner.
func ParseFile(document canon.Value, name string, pinner Pinner) (*Request, error) {
	r, err := newRequest(document, name, pinner)
	if err != nil {
		return nil, err
	}
	f := r.object(r.root, 2, "goals", "nodes", "schema")
	r.oneOf(f[2], Schema)
	r.graph(f[0], f[1])
	return r, r.err
}

// Pin returns a recipe file as a request without run settings. Given goals, it
// holds only what they reach; otherwise every node, so that any can be a goal later.
func (r *Request) Pin(goals ...string) ([]byte, error) {
	roots := goals
	if len(goals) == 0 {
		roots = slices.Sorted(maps.Keys(r.nodes))
	}
	plan, err := r.Plan(roots...)
	if err != nil {
		return nil, err
	}
	b := append([]byte(nil), `{"schema":"`+Schema+`","goals":`...)
	if len(goals) == 0 {
		b = appendArray(b, r.Goals, appendString)
	} else {
		b = appendArray(b, plan.Goals, func(b []byte, n *Node) []byte { return appendString(b, n.ID) })
	}
	b = append(b, `,"nodes":{`...)
	for _, node := range plan.Nodes {
		b = appendNode(canon.AppendName(b, node.ID), node)
	}
	if !utf8.Valid(b) {
		return nil, fault.Invalid.Errorf("%s: the path of a source or a tool is not UTF-8, so no request can hold it", r.name)
	}
	return append(b, "}}"...), nil
}

func appendNode(b []byte, n *Node) []byte {
	b = appendAfter(appendAfter(b, `{"name":`, n.Name), `,"tag":`, n.Tag)
	if n.IsSource() {
		b = append(n.Key.AppendHex(append(b, `,"object_hash":"`...)), '"')
		return append(appendOrigin(b, n), '}')
	}
	b = append(b, `,"config":`...)
	if command, ok := n.Config.(*Command); ok {
		b = command.appendJSON(b, true)
	} else {
		b = n.Config.appendCanonical(b)
	}
	b = append(b, `,"inputs":{`...)
	for _, input := range n.Inputs {
		b = appendString(canon.AppendName(b, input.Name), input.Node.ID)
	}
	return append(b, "}}"...)
}

func appendOrigin(b []byte, n *Node) []byte {
	written := n.value.Get("origin")
	if !present(written) {
		return b
	}
	path, isPath := n.Origins[0].(*PathOrigin)
	if !isPath {
		return append(append(b, `,"origin":`...), written...)
	}
	b = appendAfter(b, `,"origin":{"tag":"Path","path":`, path.Path)
	if path.Unpack {
		b = append(b, `,"unpack":true`...)
	}
	return append(b, '}')
}
