package recipe

import (
	"bytes"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// recipe fills in a node, all but a builder's digest and key.
func (d *decoder) recipe(node *Node) {
	o := d.startNode(node).Object()
	tag := o.Get("tag")
	node.Name = d.nodeName(o, node.ID)
	if string(tag.Value.Bytes()) == SourceTag {
		d.source(node, o)
	} else if kind := d.request.kindOf(tag); kind != nil {
		d.builder(node, kind, o)
	}
}

func (d *decoder) nodeName(o canon.Fields, id string) string {
	f, name := d.Pinnable(o, "name"), id
	if f.Present() {
		name = f.Text()
	}
	if !object.IsPlainName(name) || len(name) > object.MaxName {
		f.Failf("the name %q must be 1 to %d of A-Z a-z 0-9 . _ -, and not . or ..", name, object.MaxName)
	}
	return name
}

func (d *decoder) builder(node *Node, kind *Kind, o canon.Fields) {
	inputs, config := d.Pinnable(o, "inputs").Or("{}"), d.Pinnable(o, "config").Or("{}")
	o.Done()
	node.Tag, node.Version, node.written = kind.Tag, kind.Version, config.Value
	node.Inputs = d.inputs(inputs)
	kind.checkInputs(inputs, node.Inputs)
	if !config.Failed() {
		d.Inputs = node.Inputs
		node.Config = kind.Decode(config, &d.Scope)
	}
}

func (d *decoder) inputs(f canon.Field) []Input {
	inputs := make([]Input, 0, bytes.Count(f.Value, []byte(`":`)))
	for name, id := range f.Members() {
		inputs = append(inputs, Input{name, d.request.nodeAt(id)})
		id.Check(IsIdentifier(name), "an input's name must match [A-Za-z_][A-Za-z0-9_]*")
	}
	return inputs
}

// nodeAt reads a node's id, and returns that node.
func (r *Request) nodeAt(id canon.Field) *Node {
	node := r.nodes[string(id.Value.Bytes())]
	if id.Is(canon.Text) && node == nil {
		id.Failf("there is no node %q", id.Text())
	}
	return node
}

func (d *decoder) source(node *Node, o canon.Fields) {
	hash, origin := o.Get("object_hash"), o.Get("origin")
	o.Done()
	node.Tag, node.written = SourceTag, origin.Value
	if origin.Present() {
		node.Origins = []Origin{d.origin(origin)}
	}
	if hash.Present() || !origin.Present() || d.Pinner == nil || origin.Failed() {
		node.Key = object.BuildKey(Hash(hash))
		return
	}
	path, isPath := node.Origins[0].(*PathOrigin)
	if !isPath {
		o.Fail(fault.Invalid.Errorf(`missing member "object_hash"; only a Path origin is hashed for you`).
			WithHint("write %q; the run then fails with the real hash, and keeps what it fetched", strings.Repeat("0", 64)))
		return
	}
	pinned, err := d.Pinner.Source(path)
	d.PinFailed(origin, err)
	node.Key = object.BuildKey(pinned)
}
