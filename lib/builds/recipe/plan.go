package recipe

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/fault"
	"bobr/lib/parallel"
)

// planState is how far planning has come with a node.
type planState uint8

const (
	unread planState = iota
	decoded
	visiting
	planned
)

// Plan checks everything that the goals reach and computes its keys. Without
// arguments the goals are the request's own. A request is planned only once.
func (r *Request) Plan(goals ...string) (*Plan, error) {
	if len(goals) == 0 {
		goals = r.Goals
	}
	r.decodeAhead()
	p := planner{decoder: &r.decoder, byKey: make(map[object.BuildKey]*Node, len(r.all))}
	p.plan.Nodes = make([]*Node, 0, len(r.all))
	isGoal := map[*Node]bool{}
	for _, id := range goals {
		goal := r.nodes[id]
		if goal == nil {
			return nil, fault.Invalid.Errorf("%s: there is no node %q", r.name, id)
		}
		if !isGoal[goal] {
			isGoal[goal] = true
			p.plan.Goals = append(p.plan.Goals, goal)
			p.walk(goal)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return &p.plan, nil
}

// decodeAhead spreads the decoding of a large request over the processors. It
// reports nothing: the walk decodes a bad node again, if it comes to it.
func (r *Request) decodeAhead() {
	const batch = 256
	if r.pinner != nil || len(r.all) <= batch {
		return
	}
	batches := slices.Collect(slices.Chunk(r.all, batch))
	_ = parallel.Each(context.Background(), len(batches), func(i int) error {
		d := decoder{nodes: r.nodes, arch: r.arch, silent: true}
		for j := range batches[i] {
			d.err = nil
			d.decode(&batches[i][j])
		}
		return nil
	})
}

// decode does all that needs no other node's key.
func (d *decoder) decode(n *Node) {
	d.recipe(n)
	if d.err != nil {
		return
	}
	n.state = decoded
	if n.IsSource() {
		return
	}
	d.buf = n.Config.appendCanonical(d.buf[:0])
	n.ConfigDigest = sha256.Sum256(d.buf)
	if len(n.Inputs) == 0 {
		d.computeKey(n)
	}
}

func (d *decoder) computeKey(n *Node) {
	d.buf = n.appendBuildFingerprint(d.buf[:0])
	n.Key = sha256.Sum256(d.buf)
}

// planner walks with a stack of its own, so that only memory limits the depth of a graph.
type planner struct {
	*decoder
	plan  Plan
	byKey map[object.BuildKey]*Node
	stack []visit
}

// visit is a node whose inputs are being planned.
type visit struct {
	node    *Node
	pending []Input
}

func (p *planner) walk(goal *Node) {
	p.enter(goal)
	for len(p.stack) > 0 && p.err == nil {
		top := &p.stack[len(p.stack)-1]
		if len(top.pending) == 0 {
			p.finish(top.node)
			p.stack = p.stack[:len(p.stack)-1]
			continue
		}
		next := top.pending[0]
		top.pending = top.pending[1:]
		if next.Node.state == visiting {
			p.fail(top.node.value.Get("inputs").Get(next.Name), "the inputs form a cycle: %s", p.cycleThrough(next.Node))
		}
		p.enter(next.Node)
	}
}

func (p *planner) enter(n *Node) {
	if n.state == unread && p.err == nil {
		p.decode(n)
	}
	if n.state == decoded {
		n.state = visiting
		p.stack = append(p.stack, visit{n, n.Inputs})
	}
}

func (p *planner) finish(n *Node) {
	if len(n.Inputs) > 0 {
		p.computeKey(n)
	}
	n.state, n.Index, n.First = planned, len(p.plan.Nodes), n
	p.plan.Nodes = append(p.plan.Nodes, n)
	first := p.byKey[n.Key]
	switch {
	case first == nil:
		p.byKey[n.Key] = n
	case first.IsSource() != n.IsSource():
		p.fail(n.value, "a Source and a builder have the same key: this node and %q", first.ID)
	default:
		n.First = first
		first.Twins = append(first.Twins, n)
		first.Origins = append(first.Origins, n.Origins...)
	}
}

func (p *planner) cycleThrough(start *Node) string {
	const shown = 8
	var ids []string
	for _, v := range p.stack[slices.IndexFunc(p.stack, func(v visit) bool { return v.node == start }):] {
		ids = append(ids, v.node.ID)
	}
	if len(ids) > shown {
		ids = slices.Replace(ids, shown-1, len(ids)-1, "...")
	}
	return strings.Join(append(ids, start.ID), " -> ")
}
