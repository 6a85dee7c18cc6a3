package report

import (
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
	"bobr/lib/cases/scratch"
	"bobr/lib/cases/stats"
)

// Statistics are the figures of a run that take a pass over its results.
type Statistics struct {
	Score   Score  `json:"score"`
	Cluster string `json:"cluster,omitempty"`

	// These three are by k, from 1 to the run's repeats. A rate is nil if every case is left out.
	PassAt      map[int]*float64 `json:"pass_at"`
	PassAll     map[int]*float64 `json:"pass_all"`
	PassLeftOut map[int]int64    `json:"pass_left_out"` // cases with fewer than k scored repeats

	Groups []Group `json:"groups"`
	Usage  Usage   `json:"usage"`

	grouping *grouping
}

// Group is the figures of the cases that share a value.
type Group struct {
	GroupKey
	Cases profile.Cases `json:"cases"`
	Score Score         `json:"score"`
}

// measurement accumulates Statistics.
type measurement struct {
	grouping  *grouping
	estimator *estimator
	scores    series
	groups    perGroup[groupTotals]
	passes    stats.Passes
	meter     meter
}

type groupTotals struct {
	cases  profile.Cases
	scores series
}

// Measure fills in the Statistics, in bounded memory. It reads no object unless the breakdown needs the sources.
func (r *Report) Measure(cases Cases, b Breakdown) error {
	m := &measurement{grouping: newGrouping(b.By), estimator: newEstimator(new(scratch.Space), b.Cluster)}
	defer m.estimator.close()
	if err := cases(Query{Sources: b.NeedsSources(), Answered: !b.NeedsSources()}, m.add); err != nil {
		return err
	}
	if err := m.estimator.finish(); err != nil {
		return err
	}
	keys, err := m.grouping.sorted()
	if err != nil {
		return err
	}
	r.Statistics = Statistics{Score: m.scores.score(), Cluster: b.Cluster, Groups: make([]Group, len(keys)), Usage: m.meter.finish(), grouping: m.grouping}
	for i, key := range keys {
		totals := m.groups.at(key.number)
		r.Groups[i] = Group{key, totals.cases, totals.scores.score()}
	}
	r.setPassRates(m.passes.Rates(r.Repeat))
	return nil
}

func (m *measurement) add(line Line) error {
	groups, err := m.grouping.groupsOf(line.Source)
	if err != nil {
		return err
	}
	m.meter.add(line.Results)
	m.passes.Add(scoredRepeats(&line.Case))
	m.estimator.begin(line.Source)
	for _, number := range groups {
		m.groups.at(number).cases.Count(line.Status)
	}
	if line.Score == nil {
		return nil
	}
	score := profile.ToNanos(*line.Score)
	m.estimator.add(&m.scores, score)
	for _, number := range groups {
		m.estimator.add(&m.groups.at(number).scores, score)
	}
	return nil
}

// scoredRepeats counts the repeats of a case that have a score, and those of them that passed.
func scoredRepeats(c *result.Case) (scored, passed int) {
	repeats := c.Repeats
	if repeats == nil {
		repeats = []result.Verdict{{Status: c.Status, Score: c.Score}}
	}
	for _, repeat := range repeats {
		if repeat.Score != nil {
			scored++
		}
		if repeat.Status == profile.Passed {
			passed++
		}
	}
	return scored, passed
}

func (r *Report) setPassRates(rates []stats.PassRate) {
	r.PassAt, r.PassAll, r.PassLeftOut = map[int]*float64{}, map[int]*float64{}, map[int]int64{}
	for i, rate := range rates {
		k := i + 1
		r.PassAt[k], r.PassAll[k], r.PassLeftOut[k] = nil, nil, r.Cases.Planned-rate.Cases
		if rate.Cases > 0 {
			r.PassAt[k], r.PassAll[k] = &rate.Any, &rate.All
		}
	}
}
