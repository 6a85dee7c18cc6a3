package recipe

import (
	"crypto/sha256"
	"slices"
	"strings"

	"bobr/lib/build/object"
	"bobr/lib/canon"
	"bobr/lib/fault"
)

// entry is a member of `nodes` on its way to becoming a Node.
type entry struct {
	Node
	value canon.Value
	state planState
}

type planState uint8

const (
	unvisited planState = iota
	visiting
	planned
)

// visit is a node whose inputs are being planned. The walk keeps its own stack,
// so the depth of a graph is limited by memory alone.
type visit struct {
	entry *entry
	edges []edge // those not yet followed
}

type edge struct {
	name string
	to   *entry
	at   canon.Value
}

// Plan checks everything that the goals reach and computes its keys. Without
// arguments the goals are the request's own. A request is planned only once.
func (r *Request) Plan(goals ...string) (*Plan, error) {
	if len(goals) == 0 {
		goals = r.Goals
	}
	p := planner{decoder: &r.decoder, byKey: make(map[object.BuildKey]*Node, len(r.nodes))}
	p.plan.Nodes = make([]*Node, 0, len(r.nodes))
	isGoal := map[*entry]bool{}
	for _, id := range goals {
		goal := r.nodes[id]
		if goal == nil {
			return nil, fault.Invalid.Errorf("%s: there is no node %q", r.name, id)
		}
		if !isGoal[goal] {
			isGoal[goal] = true
			p.plan.Goals = append(p.plan.Goals, &goal.Node)
		}
		p.walk(goal)
	}
	if r.err != nil {
		return nil, r.err
	}
	return &p.plan, nil
}

type planner struct {
	*decoder
	plan  Plan
	byKey map[object.BuildKey]*Node
	stack []visit
	buf   []byte
}

func (p *planner) walk(goal *entry) {
	if goal.state == unvisited {
		p.enter(goal)
	}
	for len(p.stack) > 0 && p.err == nil {
		top := &p.stack[len(p.stack)-1]
		if len(top.edges) == 0 {
			p.finish(top.entry)
			p.stack = p.stack[:len(p.stack)-1]
			continue
		}
		next := top.edges[0]
		top.edges = top.edges[1:]
		switch next.to.state {
		case unvisited:
			p.enter(next.to)
		case visiting:
			p.fail(next.at, "the inputs form a cycle: %s", p.cycleThrough(next.to))
		}
	}
}

func (p *planner) enter(e *entry) {
	e.state = visiting
	p.stack = append(p.stack, visit{e, p.recipe(&e.Node, e.value)})
}

func (p *planner) finish(e *entry) {
	node := &e.Node
	if !node.IsSource() {
		p.buf = node.Config.appendCanonical(p.buf[:0])
		node.ConfigDigest = sha256.Sum256(p.buf)
		p.buf = node.appendBuildFingerprint(p.buf[:0])
		node.Key = sha256.Sum256(p.buf)
	}
	e.state, node.Index, node.First = planned, len(p.plan.Nodes), node
	p.plan.Nodes = append(p.plan.Nodes, node)
	first := p.byKey[node.Key]
	switch {
	case first == nil:
		p.byKey[node.Key] = node
	case first.IsSource() != node.IsSource():
		p.fail(e.value, "a Source and a builder have the same key: this node and %q", first.ID)
	default:
		node.First = first
		first.Twins = append(first.Twins, node)
		first.Origins = append(first.Origins, node.Origins...)
	}
}

func (p *planner) cycleThrough(start *entry) string {
	const shown = 8
	var ids []string
	for _, v := range p.stack[slices.IndexFunc(p.stack, func(v visit) bool { return v.entry == start }):] {
		ids = append(ids, v.entry.ID)
	}
	if len(ids) > shown {
		ids = slices.Replace(ids, shown-1, len(ids)-1, "...")
	}
	return strings.Join(append(ids, start.ID), " -> ")
}
