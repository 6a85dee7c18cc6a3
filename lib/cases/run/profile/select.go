package profile

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"sync"
)

// Traits are the fields of a case that decide which groups it selects.
type Traits struct {
	TaskType string
	Group    *string
	Tags     []string
}

// Assignment is what a profile asks of one case.
type Assignment struct {
	*Selection
	Gates GateSet // the gates that select the case
}

// GateSet holds positions in Scorecard.Gates.
type GateSet uint64

// All yields the positions in rising order.
func (s GateSet) All(yield func(int) bool) {
	for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
	}
}

// selector indexes a profile's groups, and remembers the mergers it has made.
type selector struct {
	byID       map[string]int
	byTaskType map[string][]int
	tagged     GateSet // the gates that ask for tags

	mu     sync.RWMutex
	merged map[string]*Selection
}

// maxMerged bounds the memory of a dataset in which every case selects other groups.
const maxMerged = 4096

func (p *Profile) index() {
	s := &p.selector
	s.byID, s.byTaskType, s.merged = map[string]int{}, map[string][]int{}, map[string]*Selection{}
	for i, g := range p.Groups {
		s.byID[g.ID] = i
		s.byTaskType[g.AppliesTo.TaskType] = append(s.byTaskType[g.AppliesTo.TaskType], i)
	}
	for i, gate := range p.Scorecard.Gates {
		if len(gate.TagsAll) > 0 {
			s.tagged |= 1 << i
		}
	}
}

// Assign finds a case's bindings and gates. Its errors do not name the case.
func (p *Profile) Assign(c Traits) (Assignment, error) {
	groups, err := p.groupsOf(c, make([]int, 0, 8))
	if err != nil {
		return Assignment{}, err
	}
	selection, err := p.selection(groups)
	if err != nil {
		return Assignment{}, err
	}
	a := Assignment{selection, selection.gates}
	for i := range (a.Gates & p.selector.tagged).All {
		if !hasAll(c.Tags, p.Scorecard.Gates[i].TagsAll) {
			a.Gates &^= 1 << i
		}
	}
	return a, nil
}

func (p *Profile) groupsOf(c Traits, groups []int) ([]int, error) {
	if len(p.Groups) == 1 && p.Groups[0].ID == EveryCase {
		return append(groups, 0), nil
	}
	if c.Group != nil {
		i, found := p.selector.byID[*c.Group]
		if !found {
			return nil, fmt.Errorf("its case_group %.64q is not the id of a group", *c.Group)
		}
		return append(groups, i), nil
	}
	for _, i := range p.selector.byTaskType[c.TaskType] {
		if to := &p.Groups[i].AppliesTo; hasAll(c.Tags, to.TagsAll) && (len(to.TagsAny) == 0 || hasAny(c.Tags, to.TagsAny)) {
			groups = append(groups, i)
		}
	}
	if len(groups) == 0 {
		return nil, fmt.Errorf("no group applies to task_type %.64q with its tags", c.TaskType)
	}
	return groups, nil
}

func hasAll(tags, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(tag string) bool { return !slices.Contains(tags, tag) })
}

func hasAny(tags, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(tag string) bool { return slices.Contains(tags, tag) })
}

func (p *Profile) selection(groups []int) (*Selection, error) {
	key := make([]byte, 0, 64)
	for _, i := range groups {
		key = append(strconv.AppendInt(key, int64(i), 36), ' ')
	}
	s := &p.selector
	s.mu.RLock()
	selection := s.merged[string(key)]
	s.mu.RUnlock()
	if selection != nil {
		return selection, nil
	}
	selection, err := p.merge(groups)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.merged) >= maxMerged {
		clear(s.merged)
	}
	s.merged[string(key)] = selection
	return selection, nil
}
