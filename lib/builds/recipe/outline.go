package recipe

import (
	"slices"

	"bobr/lib/builds/object"
)

// Outline is all that a run needs of a plan while every goal is an exact hit.
// It can be kept as JSON, for the same program to read.
type Outline struct {
	Goals             []OutlinedGoal
	Builders, Sources int  // distinct keys that the goals reach
	UsesOwners        bool // realising the plan may read or set logical owners
}

// OutlinedGoal is a goal without its recipe.
type OutlinedGoal struct {
	ID, Name string
	Key      object.BuildKey
	Tag      string
	Names    []string // of the nodes with that key, the first node's first
}

// Outline returns the plan's outline.
func (p *Plan) Outline() Outline {
	o := Outline{Goals: make([]OutlinedGoal, len(p.Goals)), UsesOwners: slices.ContainsFunc(p.Nodes, (*Node).usesOwners)}
	for _, node := range p.Nodes {
		if node.First == node && node.IsSource() {
			o.Sources++
		} else if node.First == node {
			o.Builders++
		}
	}
	names := make(map[*Node][]string, len(p.Goals))
	for i, goal := range p.Goals {
		if names[goal.First] == nil {
			names[goal.First] = append([]string{goal.First.Name}, goal.First.Names()...)
		}
		o.Goals[i] = OutlinedGoal{goal.ID, goal.Name, goal.Key, goal.Tag, names[goal.First]}
	}
	return o
}

func (n *Node) usesOwners() bool {
	switch n.Config.(type) {
	case nil, *Tree, *Bundle, *Group, *Command:
		return slices.ContainsFunc(n.Inputs, Input.WantsRoot)
	}
	return true
}

// GoalsAlone returns a plan of the goals without their inputs. They can be
// looked up and published, but no builder runs them.
func (o *Outline) GoalsAlone() *Plan {
	plan, byKey := new(Plan), map[object.BuildKey]*Node{}
	for _, goal := range o.Goals {
		first := byKey[goal.Key]
		if first == nil {
			first = &Node{Name: goal.Names[0], Tag: goal.Tag, Key: goal.Key, Index: len(plan.Nodes)}
			first.First = first
			if goal.Tag != SourceTag {
				first.Config = leftOut{}
			}
			for _, name := range goal.Names[1:] {
				first.Twins = append(first.Twins, &Node{Name: name})
			}
			byKey[goal.Key], plan.Nodes = first, append(plan.Nodes, first)
		}
		plan.Goals = append(plan.Goals, &Node{ID: goal.ID, Name: goal.Name, Key: goal.Key, First: first})
	}
	return plan
}

// leftOut stands for the config of an outlined goal.
type leftOut struct{}

func (leftOut) appendCanonical(dst []byte) []byte { return dst }
