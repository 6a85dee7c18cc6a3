package profile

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

	blocked bool // it failed by a blocking binding
}

// Judge decides a case, or one repeat of it, from its marks, one for each of s.Bindings.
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
	v := Verdict{blocked: blocked && s.profile.Defaults.FailOnBlocking}
	v.Score, v.Scored = s.aggregate(marks)
	v.Status = s.status(v)
	return v
}

func (s *Selection) status(v Verdict) Status {
	switch {
	case v.blocked:
		return Failed
	case !v.Scored:
		return Errored
	case ToNanos(v.Score) < ToNanos(s.profile.Defaults.MinScore):
		return Failed
	}
	return Passed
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
