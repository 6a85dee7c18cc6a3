// Package stats estimates means, their uncertainty and the chance of passing
// in k tries. Every accumulator takes values one at a time, in bounded memory.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Alpha is the share of intervals that may miss the truth, and the p-value below which a change counts as real.
const Alpha = 0.05

// Interval is a 95% confidence interval: its low and its high end.
type Interval [2]float64

// Mean accumulates values that are independent, or that come in independent
// clusters. An independent value is a cluster of one, so one formula serves both.
type Mean struct {
	count, clusters int64
	sum             float64

	// Welford's running mean and sum of squares of the clusters' means, each weighted by its size squared.
	weight, centre, squares float64
}

// Add adds an independent value.
func (m *Mean) Add(value float64) { m.AddCluster(value, 1) }

// AddCluster adds a whole cluster, given the sum and the number of its values.
func (m *Mean) AddCluster(sum float64, count int64) {
	m.count += count
	m.clusters++
	m.sum += sum

	size := float64(count)
	value, weight := sum/size, size*size
	m.weight += weight
	distance := value - m.centre
	m.centre += distance * (weight / m.weight)
	m.squares += weight * distance * (value - m.centre)
}

// Clusters is the number of clusters added.
func (m *Mean) Clusters() int64 { return m.clusters }

// Value is the mean of all values. There must be one.
func (m *Mean) Value() float64 { return m.sum / float64(m.count) }

// StdErr is the standard error of the mean. It needs two clusters, as do Interval and PValue.
func (m *Mean) StdErr() float64 {
	offset := m.centre - m.Value()
	squares := max(0, m.squares) + m.weight*offset*offset
	clusters := float64(m.clusters)
	return math.Sqrt(clusters/(clusters-1)*squares) / float64(m.count)
}

func (m *Mean) studentsT() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(m.clusters - 1)}
}

// Interval is Student's interval, cut to the range that the values can have.
func (m *Mean) Interval(lowest, highest float64) Interval {
	margin := m.studentsT().Quantile(1-Alpha/2) * m.StdErr()
	return Interval{max(lowest, m.Value()-margin), min(highest, m.Value()+margin)}
}

// PValue is that of the two-sided t-test against a true mean of 0. If the clusters do not
// vary, t is infinite and two of them would prove a change, so it is the sign test's.
func (m *Mean) PValue() float64 {
	const roundingError = 1e-12
	size := math.Abs(m.Value())
	switch {
	case size == 0:
		return 1
	case m.StdErr() < size*roundingError:
		return McNemar(m.clusters, 0)
	}
	return 2 * m.studentsT().Survival(size/m.StdErr())
}
