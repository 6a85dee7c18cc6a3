package profile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Selection is the merger of some groups, shared by all the cases that select just those.
type Selection struct {
	Bindings   []*Binding // in byte order of id
	Executions int        // the groups' bindings, counted before merging
	Scorable   bool       // the weights allow a case a score at all

	profile    *Profile
	dimensions []dimension // in byte order of name
	targets    []target    // by position in Scorecard.Gates
	gates      GateSet     // those that select the case if it has their tags
}

// dimension is a policy with the required bindings that it combines.
type dimension struct {
	Dimension
	bindings []int
}

// target is where a gate finds its scores: some bindings of one dimension.
type target struct {
	dimension int
	bindings  []int
}

// Binding returns the position of the binding with that id.
func (s *Selection) Binding(id string) (int, bool) {
	return slices.BinarySearchFunc(s.Bindings, id, func(b *Binding, id string) int { return cmp.Compare(b.ID, id) })
}

func (s *Selection) scorable() bool {
	marks := make([]Mark, len(s.Bindings))
	for i := range marks {
		marks[i] = Mark{Outcome: Completed, Score: 1}
	}
	return s.Judge(marks).Status != Errored
}

func (p *Profile) merge(groups []int) (*Selection, error) {
	s := &Selection{profile: p}
	bindings, policies, ids := map[string]*Binding{}, map[string]Dimension{}, map[string]bool{}
	for _, i := range groups {
		g := p.Groups[i]
		ids[g.ID] = true
		s.Executions += len(g.Bindings)
		for _, b := range g.Bindings {
			if other := bindings[b.ID]; other != nil && !bytes.Equal(other.JSON, b.JSON) {
				return nil, fmt.Errorf("group %q defines binding %q differently from another group that it selects", g.ID, b.ID)
			}
			bindings[b.ID] = b
		}
		for name, d := range g.Aggregation.Dimensions {
			if other, listed := policies[name]; listed && other != d {
				return nil, fmt.Errorf("group %q defines dimension %q differently from another group that it selects", g.ID, name)
			}
			policies[name] = d
		}
	}
	if len(bindings) == 0 {
		return nil, errors.New("the groups that it selects have no binding")
	}
	s.Bindings = slices.SortedFunc(maps.Values(bindings), func(a, b *Binding) int { return cmp.Compare(a.ID, b.ID) })
	s.findTargets(s.findDimensions(policies), ids)
	s.Scorable = s.scorable()
	return s, nil
}

// findDimensions returns the dimensions' names, in the order it gave them.
func (s *Selection) findDimensions(policies map[string]Dimension) []string {
	members := map[string][]int{}
	for i, b := range s.Bindings {
		if b.Required {
			members[b.Dimension] = append(members[b.Dimension], i)
		}
	}
	names := slices.Sorted(maps.Keys(members))
	for _, name := range names {
		policy, listed := policies[name]
		if !listed {
			policy = Dimension{Method: weightedMean, Weight: 1}
		}
		s.dimensions = append(s.dimensions, dimension{policy, members[name]})
	}
	return names
}

func (s *Selection) findTargets(dimensions []string, groupIDs map[string]bool) {
	gates := s.profile.Scorecard.Gates
	s.targets = make([]target, len(gates))
	for i := range gates {
		gate, t := &gates[i], &s.targets[i]
		t.dimension, _ = slices.BinarySearch(dimensions, gate.Dimension)
		for j, b := range s.Bindings {
			if gate.targets(b) {
				t.bindings = append(t.bindings, j)
			}
		}
		if len(t.bindings) > 0 && (gate.CaseGroup == nil || groupIDs[*gate.CaseGroup]) {
			s.gates |= 1 << i
		}
	}
}
