package profile

import (
	"maps"
	"slices"

	"bobr/lib/canon"
)

// measure is what a binding asks of an evaluator, and of which cases. Thresholds,
// weights and normalization are no part of it: they only judge the evaluator's value.
type measure struct {
	what  string // the ref and the config
	where string // the group, and the cases that it applies to
}

func (p *Profile) measures() map[string][]measure {
	byID := map[string][]measure{}
	for _, g := range p.Groups {
		where := string(canon.MustMarshal([]any{g.ID, g.AppliesTo}))
		for _, b := range g.Bindings {
			byID[b.ID] = append(byID[b.ID], measure{string(canon.MustMarshal([]any{b.Ref, b.Config})), where})
		}
	}
	return byID
}

// CompareBindings sorts the profile's binding ids into those that measure
// the same of any case as in an earlier profile, and the rest. Both are in byte order.
func (p *Profile) CompareBindings(earlier *Profile) (same, changed []string) {
	ours, theirs := p.measures(), earlier.measures()
	for _, id := range slices.Sorted(maps.Keys(ours)) {
		differs := func(m measure) bool { return m.what != ours[id][0].what }
		uniform := len(theirs[id]) > 0 && !slices.ContainsFunc(ours[id], differs) && !slices.ContainsFunc(theirs[id], differs)
		if uniform || slices.Equal(ours[id], theirs[id]) {
			same = append(same, id)
		} else {
			changed = append(changed, id)
		}
	}
	return same, changed
}
