package report

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report/page"
)

// table is rows of text that is safe for a terminal. The first row is its header.
type table [][]string

// verdict never calls a run passed that no score could have failed.
func (r *Report) verdict() page.Verdict {
	switch {
	case r.Passed() && r.ThresholdSet:
		return page.Verdict{Label: "PASS", Tone: page.Good}
	case r.Passed():
		return page.Verdict{Label: "COMPLETE", Reason: "no threshold set"}
	case r.Status != catalog.RunCompleted:
		return page.Verdict{Label: "NOT PASSED", Reason: fmt.Sprintf("the run is %s, so these figures are provisional", r.Status), Tone: page.Warn}
	}
	var why []string
	if !r.GatesPassed {
		why = append(why, "a gate failed")
	}
	if !r.CoverageComplete {
		why = append(why, "cases are missing")
	}
	if why == nil {
		why = append(why, "not every case passed")
	}
	return page.Verdict{Label: "FAIL", Reason: strings.Join(why, ", and "), Tone: page.Bad}
}

func headline(v page.Verdict) string { return strings.TrimSuffix(v.Label+": "+v.Reason, ": ") }

// facts are a list of names and values that are safe for a terminal.
type facts []page.Fact

func (f *facts) add(name, value string) { *f = append(*f, page.Fact{Name: name, Value: value}) }

func (f *facts) addCount(name string, count *int64) {
	if count != nil && *count > 0 {
		f.add(name, thousands(*count))
	}
}

func (f *facts) addRun(name string, id uuid.NullUUID) {
	if id.Valid {
		f.add(name, id.UUID.String())
	}
}

// facts say which run this is.
func (r *Report) facts() (f facts) {
	f.add("run", r.RunID.String())
	if r.Name != nil {
		f.add("name", quoted(*r.Name))
	}
	f.add("status", string(r.Status))
	f.add("dataset version", r.DatasetVersionID.String())
	f.addRun("outputs from run", r.OutputsFrom)
	for _, key := range slices.Sorted(maps.Keys(r.Meta)) {
		f.add("meta", quoted(key+"="+r.Meta[key]))
	}
	return f
}

func (u *Usage) costFacts() (f facts) {
	if u.Cost != nil {
		f.add("cost", dollars(*u.Cost))
	}
	if u.Judge != nil && u.Judge.Cost != nil {
		f.add("of that, for the judge", dollars(*u.Judge.Cost))
	}
	if u.ReusedCost != nil {
		f.add("of that, paid earlier", dollars(*u.ReusedCost))
	}
	f.addCount("calls", &u.Calls)
	f.addCount("input tokens", u.InputTokens)
	f.addCount("cached tokens", u.CachedTokens)
	f.addCount("output tokens", u.OutputTokens)
	f.addCount("reasoning tokens", u.ReasoningTokens)
	return f
}

func (u *Usage) latencyFacts() (f facts) {
	if l := u.LatencyMS; l != nil {
		f.add("median latency", milliseconds(l.P50))
		f.add("90th percentile", milliseconds(l.P90))
		f.add("99th percentile", milliseconds(l.P99))
		f.add("slowest", milliseconds(l.Max))
	}
	return f
}

// troubleFacts count the replies that may have scored badly for a reason other than being wrong.
func (u *Usage) troubleFacts() (f facts) {
	f.addCount("cut off by length", &u.CutOff)
	f.addCount("with null content", &u.NullOutputs)
	f.addCount("with no answer found", &u.Unparsed)
	return f
}

func (u *Usage) facts() facts {
	return slices.Concat(u.costFacts(), u.latencyFacts(), u.troubleFacts())
}

func (r *Report) scoreTable() table {
	s := r.Score
	t := table{{"score", "stderr", "95% interval", "scored"}, {figure(s.Mean), figure(s.StdErr), exact.interval(s.CI95), fmt.Sprint(s.Scored)}}
	if r.Cluster != "" {
		t[0], t[1] = append(t[0], "clusters"), append(t[1], fmt.Sprint(s.Clusters))
	}
	return t
}

func (r *Report) caseTable() table {
	c := r.Cases
	return table{
		{"planned", "passed", "failed", "error", "missing", "reused"},
		strings.Fields(fmt.Sprint(c.Planned, c.Passed, c.Failed, c.Error, c.Missing, r.Reused.Cases)),
	}
}

// passTable shows each k up to 5, the usual larger ones, and the last.
func (r *Report) passTable() table {
	t := table{{"k", "pass@k", "pass^k", "cases left out"}}
	for k := 1; k <= r.Repeat && r.Repeat > 1; k++ {
		if k <= 5 || k == r.Repeat || slices.Contains([]int{8, 10, 16, 32, 64, 100}, k) {
			t = append(t, []string{fmt.Sprint(k), figure(r.PassAt[k]), figure(r.PassAll[k]), fmt.Sprint(r.PassLeftOut[k])})
		}
	}
	return t
}

func (r *Report) gateTable() table {
	t := table{{"gate", "mean", "coverage", "scored", "pass rate", "errors", "abstained", "needs", "verdict"}}
	for i, g := range r.Gates {
		t = append(t, []string{
			g.ID, figure(g.MeanScore), figure(g.Coverage), fmt.Sprintf("%d of %d", g.ScoredCount, g.ExpectedCount),
			figure(g.PassRate), fmt.Sprint(g.ErrorCount), fmt.Sprint(g.AbstainedCount), limits(&r.scorecard.Gates[i]), r.gateVerdict(i),
		})
	}
	return t
}

func limits(g *profile.Gate) string {
	var parts []string
	add := func(name string, limit *profile.Number) {
		if limit != nil && (*limit > 0 || strings.HasSuffix(name, "≤")) {
			parts = append(parts, fmt.Sprint(name, " ", *limit))
		}
	}
	add("mean ≥", g.MinMeanScore)
	add("pass rate ≥", g.MinPassRate)
	add("coverage ≥", g.MinCoverage)
	add("error rate ≤", g.MaxErrorRate)
	add("abstention rate ≤", g.MaxAbstentionRate)
	if parts == nil {
		return absent
	}
	return strings.Join(parts, ", ")
}

func (r *Report) gateVerdict(i int) string {
	switch g := r.Gates[i]; {
	case !g.Passed:
		return strings.Join(g.Failures, ", ")
	case !r.scorecard.Gates[i].ThresholdSet():
		return "met"
	}
	return "pass"
}

// grouped is a Group or a GroupDifference.
type grouped interface{ groupKey() GroupKey }

func (k GroupKey) groupKey() GroupKey { return k }

// byField yields the groups of each field in turn, with its name made safe for a terminal.
func byField[G grouped](groups []G) iter.Seq2[string, []G] {
	return func(yield func(string, []G) bool) {
		for rest := groups; len(rest) > 0; {
			name, end := rest[0].groupKey().By, 0
			for end < len(rest) && rest[end].groupKey().By == name {
				end++
			}
			if !yield(excerpt(name, 80), rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

func (r *Report) groupTables() (tables []table) {
	for name, groups := range byField(r.Groups) {
		t := table{{name, "cases", "scored", "score", "stderr", "95% interval"}}
		for _, g := range groups {
			s := g.Score
			t = append(t, []string{g.label(), fmt.Sprint(g.Cases.Planned), fmt.Sprint(s.Scored), figure(s.Mean), figure(s.StdErr), exact.interval(s.CI95)})
		}
		tables = append(tables, t)
	}
	return tables
}
