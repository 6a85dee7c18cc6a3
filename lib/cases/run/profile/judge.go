package profile

import "slices"

// Outcome is how the evaluation of one binding ended. The zero value means that no result came.
type Outcome string

// The outcomes.
const (
	Completed Outcome = "completed"
	Error     Outcome = "error"
	Abstained Outcome = "abstained"
)

// Mark is the state of one binding of a case. It has a score exactly when it is completed.
type Mark struct {
	Outcome Outcome
	Score   float64
}

// Status is the verdict on one case.
type Status string

// Every planned case has exactly one of these.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "error"
	Missing Status = "missing"
)

// Statuses lists them.
func Statuses() []Status { return []Status{Passed, Failed, Errored, Missing} }

// Verdict is a case's status with its aggregate score, if it has one.
type Verdict struct {
	Status Status
	Score  float64
	Scored bool

	complete bool // every required binding has a score
}

// Judge decides a case from its marks, one for each of s.Bindings.
func (s *Selection) Judge(marks []Mark) Verdict {
	answered, complete, blocked := false, true, false
	for _, d := range s.dimensions {
		for _, i := range d.bindings {
			b, mark := s.Bindings[i], marks[i]
			answered = answered || mark.Outcome != ""
			complete = complete && mark.Outcome == Completed
			blocked = blocked || (b.Blocking || d.Blocking) && ToNanos(mark.Score) < ToNanos(b.PassThreshold)
		}
	}
	if !answered {
		return Verdict{Status: Missing}
	}
	if !complete {
		return Verdict{Status: Errored}
	}
	v := Verdict{Status: Passed, complete: true}
	v.Score, v.Scored = s.aggregate(marks)
	switch defaults := s.profile.Defaults; {
	case blocked && defaults.FailOnBlocking:
		v.Status = Failed
	case !v.Scored:
		v.Status = Errored
	case ToNanos(v.Score) < ToNanos(defaults.MinScore):
		v.Status = Failed
	}
	return v
}

func (s *Selection) aggregate(marks []Mark) (float64, bool) {
	var m mean
	for _, d := range s.dimensions {
		if score, ok := s.dimensionScore(d, marks); ok {
			m.add(score, d.Weight)
		}
	}
	return m.value()
}

func (s *Selection) dimensionScore(d dimension, marks []Mark) (float64, bool) {
	var m mean
	least := 1.0
	for _, i := range d.bindings {
		m.add(marks[i].Score, s.Bindings[i].Weight)
		least = min(least, marks[i].Score)
	}
	if d.Method == minScore {
		return least, true
	}
	return m.value()
}

// Count judges a case, and adds it to the tally of its status and of each gate that selects it.
func (a Assignment) Count(marks []Mark, tally *Tally) Verdict {
	v := a.Judge(marks)
	tally.Cases.Count(v.Status)
	for i := range a.Gates.All {
		gate, t, counters := &a.profile.Scorecard.Gates[i], a.targets[i], &tally.Gates[i]
		if t.has(marks, Error) {
			counters.Errors++
		}
		if t.has(marks, Abstained) {
			counters.Abstained++
		}
		if gate.BindingID != nil {
			if mark := marks[t.bindings[0]]; mark.Outcome == Completed {
				counters.addScore(mark.Score, gate.ScoreThreshold)
			}
		} else if score, ok := a.dimensionScore(a.dimensions[t.dimension], marks); ok && v.complete {
			counters.addScore(score, gate.ScoreThreshold)
		}
	}
	return v
}

func (t target) has(marks []Mark, outcome Outcome) bool {
	return slices.ContainsFunc(t.bindings, func(i int) bool { return marks[i].Outcome == outcome })
}
