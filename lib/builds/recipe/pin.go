package recipe

import (
	"bobr/lib/builds/object"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// Pinner supplies what a recipe file leaves out. It must be safe for concurrent use.
type Pinner interface {
	// Dir is the absolute directory that relative paths start from.
	Dir() string
	// Source hashes what a Path origin yields.
	Source(*PathOrigin) (object.Hash, error)
	// Tools finds and hashes the declared tools and, unless it is "", the program.
	Tools(program string, declared []string) ([]Tool, error)
	// Host digests what is installed on this machine.
	Host() (string, error)
}

// Tool is a program, or a whole installation directory, that a builder may use.
// Like an origin, Path enters no key: equal tools in two places share results.
type Tool struct {
	Name string      `json:"name"` // the base name under which it was declared
	Path string      `json:"-"`    // absolute
	Hash object.Hash `json:"object_hash"`
}

// Pin returns a recipe file as a request without run settings. Given goals, it
// holds only what they reach; otherwise every node, so that any can be a goal later.
func (r *Request) Pin(goals ...string) ([]byte, error) {
	p := r.newPlanner(false)
	if len(goals) > 0 {
		if err := p.walkGoals(goals); err != nil {
			return nil, err
		}
		return r.write(p.plan.GoalIDs(), p.plan.Nodes)
	}
	r.decodeAhead(false)
	for _, n := range r.all {
		if err := p.walk(n); err != nil {
			return nil, err
		}
	}
	return r.write(r.Goals, p.plan.Nodes)
}

// GoalIDs returns the ids of the goals, in order.
func (p *Plan) GoalIDs() []string {
	ids := make([]string, len(p.Goals))
	for i, goal := range p.Goals {
		ids[i] = goal.ID
	}
	return ids
}

// write copies what pinning left as it was, since encoding it again would double the time of a large file.
func (r *Request) write(goals []string, nodes []*Node) (b []byte, err error) {
	const addedToNode = 48 // about what is filled in
	b = make([]byte, 0, r.size+len(nodes)*addedToNode)
	b = append(b, `{"schema":"`+Schema+`","goals":`...)
	b = append(b, canon.MustMarshal(goals)...)
	b = append(b, `,"nodes":{`...)
	for _, n := range nodes {
		b = append(canon.AppendName(b, n.ID), '{')
		b = canon.AppendString(canon.AppendName(b, "name"), n.Name)
		b = canon.AppendString(canon.AppendName(b, "tag"), n.Tag)
		if n.IsSource() {
			b, err = appendSource(b, n)
		} else {
			b, err = appendBuilder(b, n)
		}
		if err != nil {
			return nil, fault.Invalid.Errorf("%s: the path of a source or a tool is not UTF-8, so no request can hold it", r.name)
		}
		b = append(b, '}')
	}
	return append(b, "}}"...), nil
}

func appendSource(b []byte, n *Node) ([]byte, error) {
	b = canon.AppendString(canon.AppendName(b, "object_hash"), n.Key.String())
	if n.written == nil {
		return b, nil
	}
	b = canon.AppendName(b, "origin")
	path, isPath := n.Origins[0].(*PathOrigin)
	if !isPath {
		return append(b, n.written...), nil
	}
	b, err := canon.Append(append(b, `{"tag":"Path","path":`...), path.Path)
	if path.Unpack {
		b = append(b, `,"unpack":true`...)
	}
	return append(b, '}'), err
}

func appendBuilder(b []byte, n *Node) (_ []byte, err error) {
	b = canon.AppendName(b, "config")
	if config, ok := n.Config.(Pinned); ok {
		b, err = canon.Append(b, config.InRequest())
	} else {
		b = append(b, n.written...)
	}
	b = append(canon.AppendName(b, "inputs"), '{')
	for _, input := range n.Inputs {
		b = canon.AppendString(canon.AppendName(b, input.Name), input.Node.ID)
	}
	return append(b, '}'), err
}
