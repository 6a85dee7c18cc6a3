package profile

import "math"

// Number is a profile's number. It is always written as a float, so that 1 and
// 1.0 give the same policy hash.
type Number float64

// Nanos is a score in billionths. Scores are compared and summed in this form,
// so totals are exact and do not depend on the order of the cases.
type Nanos int64

const one = 1e9

// ToNanos rounds a score. The inner conversion keeps arm64 from fusing the two operations.
func ToNanos[T ~float64](score T) Nanos {
	return Nanos(math.Floor(float64(float64(score)*one) + 0.5))
}

// Score is the number from 0 to 1 that n stands for.
func (n Nanos) Score() float64 { return float64(n) / one }

// Mean is the score that count scores with the sum n have on average.
func (n Nanos) Mean(count int64) float64 { return float64(n) / float64(count) / one }

// mean is a weighted mean in which each operation is rounded by itself.
type mean struct{ sum, weight float64 }

func (m *mean) add(score float64, weight Number) {
	m.sum += float64(score * float64(weight))
	m.weight += float64(weight)
}

// value reports false if the weights sum to 0, or overflow.
func (m mean) value() (float64, bool) {
	if m.weight == 0 || math.IsInf(m.weight, 0) {
		return 0, false
	}
	return m.sum / m.weight, true
}
