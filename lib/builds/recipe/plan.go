package recipe

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"bobr/lib/builds/object"
	"bobr/lib/canon"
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
	if r.pinner == nil { // pinning reads files, so it is done only for what the goals reach
		r.decodeAhead(true)
	}
	p := r.newPlanner(true)
	if err := p.walkGoals(goals); err != nil {
		return nil, err
	}
	return &p.plan, nil
}

// decodeAhead spreads the decoding of a large request over the processors. It
// reports nothing: the walk decodes a bad node again, if it comes to it.
func (r *Request) decodeAhead(withKeys bool) {
	batches := slices.Collect(slices.Chunk(r.all, 256))
	slices.Reverse(batches) // pin writes the nodes with the most inputs last, and they take the longest
	_ = parallel.Each(context.Background(), len(batches), func(i int) error {
		d := r.newDecoder()
		for _, n := range batches[i] {
			d.decode(n, withKeys)
		}
		return nil
	})
}

// decode does all that needs no other node's key.
func (d *decoder) decode(n *Node, withKeys bool) {
	d.recipe(n)
	if d.Err() == nil && withKeys && !n.IsSource() {
		d.digest(n)
	}
	if d.Err() == nil {
		n.state = decoded
	}
}

func (d *decoder) digest(n *Node) {
	var err error
	if d.buf, err = canon.Append(d.buf[:0], n.Config); err != nil {
		d.startNode(n).Fail(err)
	}
	n.ConfigDigest = sha256.Sum256(d.buf)
	if len(n.Inputs) == 0 {
		d.computeKey(n)
	}
}

func (d *decoder) computeKey(n *Node) {
	d.sum.Reset()
	d.fingerprints.writeBuild(d.sum, n)
	d.sum.Sum(n.Key[:0])
}

// planner walks with a stack of its own, so that only memory limits the depth of a graph.
type planner struct {
	*decoder
	withKeys bool // pinning needs none
	plan     Plan
	byKey    map[object.BuildKey]*Node
	stack    []visit
}

// visit is a node whose inputs are being planned.
type visit struct {
	node    *Node
	pending []Input
}

func (r *Request) newPlanner(withKeys bool) *planner {
	p := &planner{decoder: r.newDecoder(), withKeys: withKeys}
	p.plan.Nodes = make([]*Node, 0, len(r.all))
	if withKeys {
		p.byKey = make(map[object.BuildKey]*Node, len(r.all))
	}
	return p
}

func (p *planner) walkGoals(ids []string) error {
	isGoal := map[*Node]bool{}
	for _, id := range ids {
		goal := p.request.nodes[id]
		if goal == nil {
			return fault.Invalid.Errorf("%s: there is no node %q", p.request.name, id)
		}
		if !isGoal[goal] {
			isGoal[goal] = true
			p.plan.Goals = append(p.plan.Goals, goal)
		}
		if err := p.walk(goal); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) walk(root *Node) error {
	p.enter(root)
	for len(p.stack) > 0 && p.Err() == nil {
		top := &p.stack[len(p.stack)-1]
		if len(top.pending) == 0 {
			p.finish(top.node)
			p.stack = p.stack[:len(p.stack)-1]
			continue
		}
		next := top.pending[0]
		top.pending = top.pending[1:]
		if next.Node.state == visiting {
			edge := p.startNode(top.node).Object().Get("inputs").Object().Get(next.Name)
			edge.Failf("the inputs form a cycle: %s", p.cycleThrough(next.Node))
		}
		p.enter(next.Node)
	}
	if p.Err() != nil {
		return p.failure()
	}
	return nil
}

func (p *planner) enter(n *Node) {
	if n.state == unread {
		p.decode(n, p.withKeys)
	}
	if n.state == decoded {
		n.state = visiting
		p.stack = append(p.stack, visit{n, n.Inputs})
	}
}

func (p *planner) finish(n *Node) {
	n.state, n.Index, n.First = planned, len(p.plan.Nodes), n
	p.plan.Nodes = append(p.plan.Nodes, n)
	if !p.withKeys {
		return
	}
	if len(n.Inputs) > 0 {
		p.computeKey(n)
	}
	first := p.byKey[n.Key]
	switch {
	case first == nil:
		p.byKey[n.Key] = n
	case first.IsSource() != n.IsSource():
		p.startNode(n).Failf("a Source and a builder have the same key: this node and %q", first.ID)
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
