package report

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/zeebo/blake3"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/scratch"
	"bobr/lib/cases/stats"
)

// Score is a mean over cases with its uncertainty, which takes two cases, or two clusters, to tell.
type Score struct {
	Mean     *float64        `json:"mean"`
	Scored   int64           `json:"scored"`
	StdErr   *float64        `json:"stderr"`
	CI95     *stats.Interval `json:"ci95"`
	Clusters int64           `json:"clusters,omitempty"` // only with Breakdown.Cluster
}

// fullScore is a score of 1.
const fullScore profile.Nanos = 1e9

// series accumulates one value for each of some cases: a score, or a change in score.
type series struct {
	count  int64
	sum    profile.Nanos
	graded bool       // some value is neither 0 nor 1
	mean   stats.Mean // in nanos; complete after estimator.finish
	number int        // from 1, once it has a clustered value
}

// estimator adds the values of cases to series. With a cluster field it sorts them
// on disk first, so that its memory does not grow with the number of clusters.
type estimator struct {
	field   *field // nil if the cases are independent
	cluster [16]byte
	values  *scratch.Sorter[clusteredValue]
	series  []*series // by number, less 1
}

type clusteredValue struct {
	cluster [16]byte
	series  int32
	value   int32 // in nanos
}

// key mixes in the series, so that most comparisons end here.
func (v *clusteredValue) key() uint64 {
	return binary.BigEndian.Uint64(v.cluster[:]) + uint64(v.series)
}

func compareClusters(a, b *clusteredValue) int {
	return cmp.Or(bytes.Compare(a.cluster[:], b.cluster[:]), cmp.Compare(a.series, b.series))
}

// newEstimator returns an estimator, which must be closed.
func newEstimator(space *scratch.Space, cluster string) *estimator {
	e := &estimator{values: scratch.NewKeyedSorter(space, (*clusteredValue).key, compareClusters)}
	if cluster != "" {
		e.field = newField(cluster)
	}
	return e
}

func (e *estimator) close() { e.values.Close() }

// begin says which case the next values are of. One that lacks the field is a cluster by itself.
func (e *estimator) begin(c *dataset.Case) {
	if e.field == nil {
		return
	}
	e.cluster = c.ID
	value := e.field.of(c)
	if value != nil && string(value) != `""` {
		sum := blake3.Sum256(value)
		e.cluster = [16]byte(sum[:])
	}
}

func (e *estimator) add(s *series, value profile.Nanos) {
	s.count++
	s.sum += value
	s.graded = s.graded || value != 0 && value != fullScore
	if e.field == nil {
		s.mean.Add(float64(value))
		return
	}
	if s.number == 0 {
		e.series = append(e.series, s)
		s.number = len(e.series)
	}
	e.values.Add(clusteredValue{e.cluster, int32(s.number), int32(value)})
}

// finish completes every series.
func (e *estimator) finish() error {
	if e.field == nil {
		return nil
	}
	var current clusteredValue
	var sum, count int64
	flush := func() {
		if count > 0 {
			e.series[current.series-1].mean.AddCluster(float64(sum), count)
		}
	}
	for next := range e.values.Sorted() {
		if compareClusters(&current, &next) != 0 {
			flush()
			current, sum, count = next, 0, 0
		}
		sum += int64(next.value)
		count++
	}
	flush()
	return cmp.Or(e.values.Err(), e.field.check("--cluster"))
}

// estimate returns the figures of a finished series of values from lowest to 1, with Student's interval.
func (s *series) estimate(lowest profile.Nanos) Score {
	score := Score{Scored: s.count}
	if s.number != 0 {
		score.Clusters = s.mean.Clusters()
	}
	if s.count > 0 {
		score.Mean = new(s.sum.Mean(s.count))
	}
	if s.mean.Clusters() >= 2 {
		const scale = float64(fullScore)
		interval := s.mean.Interval(float64(lowest), scale)
		score.StdErr, score.CI95 = new(s.mean.StdErr()/scale), &stats.Interval{interval[0] / scale, interval[1] / scale}
	}
	return score
}

// independentBinary reports whether the exact methods for proportions apply.
func (s *series) independentBinary() bool { return !s.graded && s.number == 0 }

// score returns the figures of a finished series of scores.
func (s *series) score() Score {
	score := s.estimate(0)
	if score.CI95 != nil && s.independentBinary() {
		*score.CI95 = stats.Wilson(int64(s.sum/fullScore), s.count)
	}
	return score
}
