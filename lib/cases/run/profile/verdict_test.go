package profile

import (
	"slices"
	"testing"
)

// ruled returns a profile of one binding, with more fields for its defaults, its binding and its only gate.
func ruled(t *testing.T, defaults, binding, gate string) *Profile {
	t.Helper()
	return mustRead(t, `
profile_id: p
profile_version: "1"
defaults: {fail_on_any_blocking_failure: true, `+defaults+`}
case_groups: [{id: "*", evaluators: [{id: b, ref: r, dimension: d, pass_threshold: 0.5, `+binding+`}]}]
scorecard: {gates: [{id: g, dimension: d, `+gate+`}]}`)
}

func TestAGateThatAloneDecidesNeedsALimitForUnscoredCases(t *testing.T) {
	for _, c := range []struct {
		limit    string
		unscored Outcome
		want     []string
	}{
		{"", Completed, nil},
		{"", Error, []string{"cases are unscored"}},
		{"", Abstained, []string{"cases are unscored"}},
		{"min_coverage: 0.25", Error, nil},
		{"min_coverage: 0.5", Error, []string{"coverage below minimum"}},
		{"max_error_rate: 0.75", Error, nil},
		{"max_abstention_rate: 0.75", Abstained, nil},
		{"max_abstention_rate: 0.75", Error, []string{"cases are unscored"}},
	} {
		p := ruled(t, "min_execution_score: 0.5, verdict: gates", "", "min_mean_score: 0.9, "+c.limit)
		a, err := p.Assign(Traits{})
		if err != nil {
			t.Fatal(err)
		}
		tally := p.Scorecard.NewTally()
		for _, outcome := range []Outcome{Completed, c.unscored, c.unscored, c.unscored} {
			a.Count([]Mark{{outcome, 1}}, tally)
		}
		r := p.Scorecard.Report(tally, 4, []int64{4})
		if !slices.Equal(r.Gates[0].Failures, c.want) || (r.GateStatus == Pass) != (c.want == nil) {
			t.Errorf("%+v: got %s, %q", c, r.GateStatus, r.Gates[0].Failures)
		}
	}
}

func TestAThresholdIsSetIfScoresOfZeroFail(t *testing.T) {
	set := 0
	for _, defaults := range []string{"min_execution_score: 0", "min_execution_score: 0.5", "min_execution_score: 0.5, verdict: gates"} {
		for _, binding := range []string{"", "blocking: true"} {
			for _, gate := range []string{
				"min_coverage: 1", "min_mean_score: 0", "min_mean_score: 0.1",
				"score_threshold: 0, min_pass_rate: 1", "score_threshold: 1, min_pass_rate: 0", "score_threshold: 1, min_pass_rate: 0.1",
			} {
				p := ruled(t, defaults, binding, gate)
				fails := judge(t, p, 2, 0, 0).GateStatus == Fail
				if p.Scorecard.ThresholdSet() != fails {
					t.Errorf("{%s} {%s} {%s}: ThresholdSet is %v", defaults, binding, gate, !fails)
				}
				if fails {
					set++
				}
			}
		}
	}
	if set != 24 {
		t.Errorf("%d of 36 profiles set a threshold, want 24", set)
	}
}
