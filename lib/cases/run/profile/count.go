package profile

import "slices"

// Count judges a case, and adds it to the tally of its status and of each gate that selects it.
// Marks has one for each of a.Bindings, for one repeat after another.
func (a Assignment) Count(marks []Mark, tally *Tally) Verdict {
	v := a.judgeRepeats(marks)
	tally.Cases.Count(v.Status)
	if v.Scored {
		tally.Totals.Add(Totals{Scored: 1, Sum: ToNanos(v.Score)})
	}
	for i := range a.Gates.All {
		var scores mean
		var errored, abstained bool
		for repeat := range slices.Chunk(marks, len(a.Bindings)) {
			errored = errored || a.targets[i].has(repeat, Error)
			abstained = abstained || a.targets[i].has(repeat, Abstained)
			if score, ok := a.gateScore(i, repeat); ok {
				scores.add(score, 1)
			}
		}
		counters := &tally.Gates[i]
		if errored {
			counters.Errors++
		}
		if abstained {
			counters.Abstained++
		}
		if score, ok := scores.value(); ok && v.Status != Missing {
			counters.addScore(score, a.profile.Scorecard.Gates[i].ScoreThreshold)
		}
	}
	return v
}

// judgeRepeats scores a case by the mean of its scored repeats. It is missing
// while any repeat is, and a blocking failure in one repeat fails it.
func (s *Selection) judgeRepeats(marks []Mark) (v Verdict) {
	var scores mean
	for repeat := range slices.Chunk(marks, len(s.Bindings)) {
		one := s.Judge(repeat)
		if one.Status == Missing {
			return one
		}
		if one.Scored {
			scores.add(one.Score, 1)
		}
		v.blocked = v.blocked || one.blocked
	}
	v.Score, v.Scored = scores.value()
	v.Status = s.status(v)
	return v
}

// gateScore returns what gate i sees of one repeat.
func (s *Selection) gateScore(i int, marks []Mark) (float64, bool) {
	t := s.targets[i]
	if s.profile.Scorecard.Gates[i].BindingID != nil {
		mark := marks[t.bindings[0]]
		return mark.Score, mark.Outcome == Completed
	}
	for j, b := range s.Bindings {
		if b.Required && marks[j].Outcome != Completed {
			return 0, false
		}
	}
	return s.dimensionScore(s.dimensions[t.dimension], marks)
}

func (t target) has(marks []Mark, outcome Outcome) bool {
	return slices.ContainsFunc(t.bindings, func(i int) bool { return marks[i].Outcome == outcome })
}
