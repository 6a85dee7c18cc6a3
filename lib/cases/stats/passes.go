package stats

import (
	"cmp"
	"maps"
	"slices"
)

// Passes counts cases by how many of their tries passed. The zero value is ready.
type Passes struct{ cases map[tries]int64 }

type tries struct{ total, passed int }

// Add adds a case that passed some of its tries.
func (p *Passes) Add(total, passed int) {
	if p.cases == nil {
		p.cases = map[tries]int64{}
	}
	p.cases[tries{total, passed}]++
}

// PassRate holds the unbiased estimates for k tries, as means over the cases that had at least k.
type PassRate struct {
	Cases int64
	Any   float64 // pass@k: at least one of k tries passes
	All   float64 // pass^k: all k pass
}

// Rates returns the rates for k from 1 to most. One with no cases is zero.
func (p *Passes) Rates(most int) []PassRate {
	rates := make([]PassRate, most)
	// A fixed order makes the sums the same on every call.
	inOrder := func(a, b tries) int { return cmp.Or(cmp.Compare(a.total, b.total), cmp.Compare(a.passed, b.passed)) }
	for _, t := range slices.SortedFunc(maps.Keys(p.cases), inOrder) {
		cases := p.cases[t]
		// C(m,k)/C(n,k) gains one factor with each k, so no large binomial is formed.
		allFail, allPass := 1.0, 1.0
		for drawn := range min(t.total, most) {
			left := float64(t.total - drawn)
			allFail *= float64(max(0, t.total-t.passed-drawn)) / left
			allPass *= float64(max(0, t.passed-drawn)) / left
			rates[drawn].Cases += cases
			rates[drawn].Any += float64(cases) * (1 - allFail)
			rates[drawn].All += float64(cases) * allPass
		}
	}
	for i := range rates {
		cases := float64(max(1, rates[i].Cases))
		rates[i].Any /= cases
		rates[i].All /= cases
	}
	return rates
}
