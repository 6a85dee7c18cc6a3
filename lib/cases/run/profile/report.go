package profile

// GateStatus is the verdict on a whole run.
type GateStatus string

// A run has no verdict until it ends.
const (
	Undecided GateStatus = "pending"
	Pass      GateStatus = "pass"
	Fail      GateStatus = "fail"
)

// Report accounts for every planned case of a run.
type Report struct {
	GateStatus       GateStatus   `json:"gate_status"`
	GatesPassed      bool         `json:"gates_passed"`
	CoverageComplete bool         `json:"coverage_complete"`
	Cases            Cases        `json:"cases"`
	Reused           Reused       `json:"reused"`
	Gates            []GateReport `json:"gates"`
}

// Report judges a run as if it ended with this tally: the planned cases that
// the tally lacks are missing. Expected has each gate's planned count.
func (s Scorecard) Report(t *Tally, planned int64, expected []int64) Report {
	r := Report{GateStatus: Fail, GatesPassed: true, Cases: t.Cases, Reused: t.Reused, Gates: make([]GateReport, len(s.Gates))}
	r.Cases.Missing += planned - r.Cases.Planned
	r.Cases.Planned = planned
	r.CoverageComplete = r.Cases.Missing == 0
	for i := range s.Gates {
		r.Gates[i] = s.Gates[i].report(t.Gates[i], expected[i], s.GatesOnly)
		r.GatesPassed = r.GatesPassed && r.Gates[i].Passed
	}
	if r.GatesPassed && r.CoverageComplete && (s.GatesOnly || r.Cases.Passed == planned) {
		r.GateStatus = Pass
	}
	return r
}
