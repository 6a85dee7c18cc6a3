package profile

// GateReport is a gate's figures and verdict. A figure whose divisor is 0 is nil.
type GateReport struct {
	ID             string   `json:"id"`
	Passed         bool     `json:"passed"`
	Failures       []string `json:"failures"`
	MeanScore      *float64 `json:"mean_score"`
	Coverage       *float64 `json:"coverage"`
	PassRate       *float64 `json:"pass_rate"`
	ErrorRate      *float64 `json:"error_rate"`
	AbstentionRate *float64 `json:"abstention_rate"`
	MinScore       *float64 `json:"min_score"`
	MaxScore       *float64 `json:"max_score"`
	ExpectedCount  int64    `json:"expected_count"`
	ScoredCount    int64    `json:"scored_count"`
	PassedCount    int64    `json:"passed_count"`
	ErrorCount     int64    `json:"error_count"`
	AbstainedCount int64    `json:"abstained_count"`
	ScoreSumNanos  Nanos    `json:"score_sum_nanos"`
}

// report checks counters against the gate's limits. Expected is the number of cases that the plan gave
// the gate, so that cases which never ran still count. With gatesOnly, no other rule catches unscored cases.
func (g *Gate) report(c Counters, expected int64, gatesOnly bool) GateReport {
	r := GateReport{
		ID: g.ID, Failures: []string{},
		ExpectedCount: expected, ScoredCount: c.Scored, PassedCount: c.Passed,
		ErrorCount: c.Errors, AbstainedCount: c.Abstained, ScoreSumNanos: c.Sum,
		Coverage: ratio(c.Scored, expected), ErrorRate: ratio(c.Errors, expected), AbstentionRate: ratio(c.Abstained, expected),
	}
	if c.Scored > 0 {
		r.MeanScore = new(c.Sum.Mean(c.Scored))
		r.MinScore, r.MaxScore = new(c.Min.Score()), new(c.Max.Score())
	}
	if g.ScoreThreshold != nil {
		r.PassRate = ratio(c.Passed, c.Scored)
	}
	fail := func(failed bool, why string) {
		if failed {
			r.Failures = append(r.Failures, why)
		}
	}
	// Without a score there is no mean or pass rate, which fails any limit on them, even one of 0.
	scored := c.Scored > 0
	fail(!scored && (g.MinMeanScore != nil || g.MinPassRate != nil), "no case is scored")
	fail(scored && g.MinMeanScore != nil && c.Sum < ToNanos(*g.MinMeanScore)*Nanos(c.Scored), "mean score below minimum")
	fail(below(r.Coverage, g.MinCoverage), "coverage below minimum")
	fail(scored && below(r.PassRate, g.MinPassRate), "pass rate below minimum")
	fail(above(r.ErrorRate, g.MaxErrorRate), "error rate above maximum")
	fail(above(r.AbstentionRate, g.MaxAbstentionRate), "abstention rate above maximum")
	fail(gatesOnly && !g.allowsUnscored(c, expected), "cases are unscored")
	r.Passed = len(r.Failures) == 0
	return r
}

// allowsUnscored reports whether every unscored case, if there is one, falls under a limit that the gate sets.
func (g *Gate) allowsUnscored(c Counters, expected int64) bool {
	if g.MinCoverage != nil || g.MaxErrorRate != nil {
		return true
	}
	if g.MaxAbstentionRate != nil && c.Errors == 0 {
		return c.Scored+c.Abstained >= expected
	}
	return c.Scored == expected
}

func ratio(part, whole int64) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}

func below(figure *float64, limit *Number) bool {
	return limit != nil && (figure == nil || *figure < float64(*limit))
}

func above(figure *float64, limit *Number) bool {
	return limit != nil && figure != nil && *figure > float64(*limit)
}
