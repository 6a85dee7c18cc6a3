package profile

import "slices"

// ThresholdSet reports whether low scores can fail a run. If not, passing says only that the run is complete.
func (s Scorecard) ThresholdSet() bool {
	if !s.GatesOnly && !s.AnyScorePasses {
		return true
	}
	return slices.ContainsFunc(s.Gates, func(g Gate) bool { return g.ThresholdSet() })
}

// ThresholdSet reports whether low scores can fail the gate.
func (g *Gate) ThresholdSet() bool {
	return positive(g.MinMeanScore) || positive(g.ScoreThreshold) && positive(g.MinPassRate)
}

func positive(limit *Number) bool { return limit != nil && ToNanos(*limit) > 0 }

// anyScorePasses reports whether a case passes even if all its scores are 0.
func (p *Profile) anyScorePasses() bool {
	if positive(&p.Defaults.MinScore) {
		return false
	}
	if !p.Defaults.FailOnBlocking {
		return true
	}
	blocking := map[string]bool{} // of dimensions
	for _, g := range p.Groups {
		for name, d := range g.Aggregation.Dimensions {
			blocking[name] = blocking[name] || d.Blocking
		}
	}
	canBlock := func(b *Binding) bool {
		return b.Required && positive(&b.PassThreshold) && (b.Blocking || blocking[b.Dimension])
	}
	return !slices.ContainsFunc(p.Groups, func(g *Group) bool { return slices.ContainsFunc(g.Bindings, canBlock) })
}
