package recipe

import (
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
)

// SourceTag is the tag of a recipe that declares its content by hash.
const SourceTag = "Source"

// Node is one planned recipe.
type Node struct {
	ID, Name string
	Tag      string // in its official spelling
	Key      object.BuildKey

	// Of a builder:
	Version      string
	Config       Config
	ConfigDigest object.Digest
	Inputs       []Input // in byte order of name

	// Of a Source, its own first and then those of its Twins:
	Origins []Origin

	// Nodes with one key are one computation. First is the earliest of them,
	// often the node itself, and only it lists the others as Twins.
	First *Node
	Twins []*Node
	Index int // the position in Plan.Nodes

	value   canon.Value // the whole recipe
	written canon.Value // a builder's config or a Source's origin
	state   planState
}

// Input is an edge to another node.
type Input struct {
	Name string
	Node *Node
}

// WantsRoot reports whether the input is supplied as a materialised fs-tree.
func (in Input) WantsRoot() bool { return strings.HasPrefix(in.Name, "_") }

// IsSource reports whether the node is a Source rather than a builder.
func (n *Node) IsSource() bool { return n.Config == nil }

// Declared is the object hash of a Source.
func (n *Node) Declared() object.Hash { return object.Hash(n.Key) }

// Names returns the distinct names of a first node and its twins.
func (n *Node) Names() []string {
	names := []string{n.Name}
	for _, twin := range n.Twins {
		names = append(names, twin.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Plan is the part of a request that its goals reach.
type Plan struct {
	Goals []*Node
	Nodes []*Node // each after its inputs
}
