package profile

import "slices"

// Tally sums the results of some cases. Tallies add exactly, in any order.
type Tally struct {
	Cases  Cases      `json:"cases"`
	Reused Reused     `json:"reused,omitzero"`
	Gates  []Counters `json:"gates"` // by position in Scorecard.Gates
	Totals Totals     `json:"totals,omitzero"`
}

// Totals are the running figures that workers show. No verdict depends on them.
type Totals struct {
	Scored int64   `json:"scored,omitzero"`
	Sum    Nanos   `json:"sum,omitzero"`
	Tokens int64   `json:"tokens,omitzero"`
	Cost   float64 `json:"cost,omitzero"`
}

// Add adds other totals.
func (t *Totals) Add(other Totals) {
	t.Scored += other.Scored
	t.Sum += other.Sum
	t.Tokens += other.Tokens
	t.Cost += other.Cost
}

// Reused counts what was carried over from an earlier run.
type Reused struct {
	Cases   int64 `json:"cases"` // those that needed no worker
	Results int64 `json:"results"`
}

// NewTally returns the tally of no cases.
func (s Scorecard) NewTally() *Tally { return &Tally{Gates: make([]Counters, len(s.Gates))} }

// Add adds a tally of the same scorecard, or one without gates.
func (t *Tally) Add(other *Tally) {
	t.Cases.Planned += other.Cases.Planned
	t.Cases.Passed += other.Cases.Passed
	t.Cases.Failed += other.Cases.Failed
	t.Cases.Error += other.Cases.Error
	t.Cases.Missing += other.Cases.Missing
	t.Reused.Cases += other.Reused.Cases
	t.Reused.Results += other.Reused.Results
	t.Totals.Add(other.Totals)
	for i, counters := range other.Gates {
		t.Gates[i].add(counters)
	}
}

// Within reports whether no count exceeds what was planned: that many cases, and for each gate its own number.
func (t *Tally) Within(cases int64, gates []int64) bool {
	c := t.Cases
	return c.Planned <= cases && c.Passed+c.Failed+c.Error+c.Missing == c.Planned &&
		slices.EqualFunc(t.Gates, gates, func(g Counters, planned int64) bool {
			return max(g.Scored, g.Errors, g.Abstained) <= planned && g.Passed <= g.Scored
		})
}

// Cases counts cases by status. The last four sum to the first.
type Cases struct {
	Planned int64 `json:"planned"`
	Passed  int64 `json:"passed"`
	Failed  int64 `json:"failed"`
	Error   int64 `json:"error"`
	Missing int64 `json:"missing"`
}

func (c *Cases) of(status Status) *int64 {
	switch status {
	case Passed:
		return &c.Passed
	case Failed:
		return &c.Failed
	case Errored:
		return &c.Error
	}
	return &c.Missing
}

// Count adds a planned case with that status.
func (c *Cases) Count(status Status) {
	c.Planned++
	*c.of(status)++
}

// Has reports whether any case has that status.
func (c *Cases) Has(status Status) bool { return *c.of(status) > 0 }

// Counters sum the cases that one gate selects. Min and Max mean nothing until one is scored.
type Counters struct {
	Scored    int64 `json:"scored,omitzero"`
	Passed    int64 `json:"passed,omitzero"`
	Errors    int64 `json:"errors,omitzero"`
	Abstained int64 `json:"abstained,omitzero"`
	Sum       Nanos `json:"sum,omitzero"`
	Min       Nanos `json:"min,omitzero"`
	Max       Nanos `json:"max,omitzero"`
}

func (c *Counters) addScore(score float64, threshold *Number) {
	q := ToNanos(score)
	single := Counters{Scored: 1, Sum: q, Min: q, Max: q}
	if threshold != nil && q >= ToNanos(*threshold) {
		single.Passed = 1
	}
	c.add(single)
}

func (c *Counters) add(other Counters) {
	if other.Scored > 0 && (c.Scored == 0 || other.Min < c.Min) {
		c.Min = other.Min
	}
	c.Max = max(c.Max, other.Max)
	c.Scored += other.Scored
	c.Passed += other.Passed
	c.Errors += other.Errors
	c.Abstained += other.Abstained
	c.Sum += other.Sum
}
