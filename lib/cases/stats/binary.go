package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Wilson is the score interval of a proportion. Unlike Student's, it keeps its coverage near 0 and 1.
func Wilson(successes, trials int64) Interval {
	z := distuv.UnitNormal.Quantile(1 - Alpha/2)
	k, n := float64(successes), float64(trials)
	centre := (k + z*z/2) / (n + z*z)
	margin := z / (n + z*z) * math.Sqrt(k*(n-k)/n+z*z/4)
	interval := Interval{centre - margin, centre + margin}
	// These ends are exact, which rounding would hide.
	if successes == 0 {
		interval[0] = 0
	}
	if successes == trials {
		interval[1] = 1
	}
	return interval
}

// McNemar is the exact two-sided p-value for pairs of 0 or 1, of which that many rose and fell.
func McNemar(rose, fell int64) float64 {
	if rose == fell {
		return 1
	}
	coin := distuv.Binomial{N: float64(rose + fell), P: 0.5}
	return min(1, 2*coin.CDF(float64(min(rose, fell))))
}
