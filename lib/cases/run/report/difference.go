package report

import (
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/stats"
)

// Difference is how some shared cases changed from run A to run B.
type Difference struct {
	Shared    int64 `json:"shared"`
	Fixed     int64 `json:"fixed"`
	Regressed int64 `json:"regressed"`
	Scored    int64 `json:"scored"`      // in both runs; the figures below are over these
	Lost      int64 `json:"lost_scores"` // scored in A but not in B

	MeanA      *float64        `json:"mean_a"`
	MeanB      *float64        `json:"mean_b"`
	MeanChange *float64        `json:"mean_change"`
	StdErr     *float64        `json:"stderr"`
	CI95       *stats.Interval `json:"ci95"`
	Clusters   int64           `json:"clusters,omitempty"`

	PValue      *float64 `json:"p_value"`
	Test        Test     `json:"test,omitempty"`
	Significant bool     `json:"significant"`
}

// Test says how a p-value was found.
type Test string

// McNemar's test takes independent scores of 0 or 1, and the t-test any.
const (
	McNemar Test = "mcnemar"
	PairedT Test = "paired_t"
)

// pairTotals accumulates a Difference.
type pairTotals struct {
	counts        Difference
	a, b, changes series
	rose, fell    int64
	lostSum       profile.Nanos
}

func (t *pairTotals) add(e *estimator, p *pair) {
	t.counts.Shared++
	switch p.change() {
	case Fixed:
		t.counts.Fixed++
	case Regressed:
		t.counts.Regressed++
	}
	if !p.a.scored {
		return
	}
	a, b := profile.ToNanos(p.a.score), profile.ToNanos(p.b.score)
	if !p.b.scored {
		t.counts.Lost++
		t.lostSum += a
		return
	}
	e.add(&t.a, a)
	e.add(&t.b, b)
	e.add(&t.changes, b-a)
	if b > a {
		t.rose++
	} else if b < a {
		t.fell++
	}
}

// difference needs a finished estimator.
func (t *pairTotals) difference() Difference {
	d, change := t.counts, t.changes.estimate(-fullScore)
	d.Scored, d.MeanChange, d.StdErr, d.CI95, d.Clusters = change.Scored, change.Mean, change.StdErr, change.CI95, change.Clusters
	if d.Scored > 0 {
		d.MeanA, d.MeanB = new(t.a.sum.Mean(d.Scored)), new(t.b.sum.Mean(d.Scored))
	}
	switch {
	case d.StdErr == nil:
		return d
	case t.a.independentBinary() && t.b.independentBinary():
		d.Test, d.PValue = McNemar, new(stats.McNemar(t.rose, t.fell))
	default:
		d.Test, d.PValue = PairedT, new(t.changes.mean.PValue())
	}
	d.Significant = *d.PValue < stats.Alpha
	return d
}

// conclusion says in words whether the change is larger than the noise.
func (d *Difference) conclusion() string {
	switch {
	case d.PValue == nil:
		return "too few cases or clusters were scored in both runs to tell a change from noise"
	case !d.Significant:
		return "the change is not larger than the noise"
	case *d.MeanChange > 0:
		return "B scored higher than A, and the change is larger than the noise"
	}
	return "B scored lower than A, and the change is larger than the noise"
}
