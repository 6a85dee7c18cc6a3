package plan

import (
	"bobr/lib/canon"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/fault"
)

// assigner applies a profile to cases. Most cases repeat the traits of an
// earlier one, so it remembers the answers for some. It is for one goroutine.
type assigner struct {
	profile *profile.Profile
	known   map[string]profile.Assignment
	key     []byte
}

const (
	maxKnown    = 4096
	maxKnownKey = 512
)

func newAssigner(p *profile.Profile) *assigner {
	return &assigner{profile: p, known: map[string]profile.Assignment{}}
}

func (a *assigner) assign(ordinal int, c *dataset.Case) (profile.Assignment, error) {
	a.key = append(append(append(a.key[:0], c.TaskType...), c.Group...), c.Tags...)
	if assignment, ok := a.known[string(a.key)]; ok {
		return assignment, nil
	}
	traits := profile.Traits{TaskType: c.TaskType.Text()}
	if c.Group.Kind() == canon.Text {
		traits.Group = new(c.Group.Text())
	}
	for _, tag := range c.Tags.Elements() {
		traits.Tags = append(traits.Tags, tag.Text())
	}
	assignment, err := a.profile.Assign(traits)
	if err != nil {
		return assignment, fault.Invalid.Errorf("the profile does not fit case %s (ordinal %d): %w", c.ID, ordinal, err).
			WithHint(`change the profile's case_groups; an only group with the id "*" takes every case`)
	}
	if len(a.known) < maxKnown && len(a.key) <= maxKnownKey {
		a.known[string(a.key)] = assignment
	}
	return assignment, nil
}
