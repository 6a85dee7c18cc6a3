package stats

import (
	"maps"
	"math"
	"slices"
)

// Histogram gives percentiles of values that are not negative. It rounds them to
// four significant digits and to thousandths, which bounds its size. The zero value is ready.
type Histogram struct {
	counts map[float64]int64
	total  int64
}

// Add adds a value.
func (h *Histogram) Add(value float64) {
	if h.counts == nil {
		h.counts = map[float64]int64{}
	}
	h.counts[rounded(value)]++
	h.total++
}

func rounded(value float64) float64 {
	decimals := 3 - int(math.Log10(max(1, value)))
	if decimals < 0 {
		step := math.Pow10(-decimals)
		return min(math.Round(value/step)*step, math.MaxFloat64)
	}
	scale := math.Pow10(decimals)
	return math.Round(value*scale) / scale
}

// Count is the number of values added.
func (h *Histogram) Count() int64 { return h.total }

// Percentile is the least value that at least percent of all values do not exceed, or 0 if there are none.
func (h *Histogram) Percentile(percent int64) float64 {
	var seen int64
	for _, value := range slices.Sorted(maps.Keys(h.counts)) {
		seen += h.counts[value]
		if seen*100 >= percent*h.total {
			return value
		}
	}
	return 0
}
