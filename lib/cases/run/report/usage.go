package report

import (
	"math"

	"bobr/lib/canon"
	"bobr/lib/cases/run/result"
	"bobr/lib/cases/stats"
)

// Usage totals what a run's results say about their calls. A figure that no result has is nil.
type Usage struct {
	Totals              // of the model under test, except that the cost includes the judge's
	ReusedCost *float64 `json:"reused_cost"` // the part of the cost that an earlier run paid
	Judge      *Totals  `json:"judge"`
	LatencyMS  *Latency `json:"latency_ms"`

	CutOff      int64 `json:"cut_off"`
	NullOutputs int64 `json:"null_outputs"`
	Unparsed    int64 `json:"unparsed"`
}

// Totals are sums over calls of a model.
type Totals struct {
	Calls           int64    `json:"calls"`
	InputTokens     *int64   `json:"input_tokens"`
	OutputTokens    *int64   `json:"output_tokens"`
	CachedTokens    *int64   `json:"cached_tokens"`
	ReasoningTokens *int64   `json:"reasoning_tokens"`
	Cost            *float64 `json:"cost"` // in dollars
}

// Latency is percentiles of the time that calls took.
type Latency struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// meter accumulates a Usage.
type meter struct {
	usage   Usage
	judge   Totals
	latency stats.Histogram
}

func (m *meter) add(results []result.Result) {
	// A reply that several bindings scored is one reply.
	nullRepeat, unparsedRepeat := -1, -1
	for i := range results {
		r := &results[i]
		if r.NullOutput && r.Repeat != nullRepeat {
			m.usage.NullOutputs++
			nullRepeat = r.Repeat
		}
		if r.Unparsed && r.Repeat != unparsedRepeat {
			m.usage.Unparsed++
			unparsedRepeat = r.Repeat
		}
		call := m.addCall(&m.usage.Totals, r.Usage, r.Reused)
		if call.FinishReason == "length" {
			m.usage.CutOff++
		}
		if call.LatencyMS != nil {
			m.latency.Add(*call.LatencyMS)
		}
		m.addCall(&m.judge, r.JudgeUsage, r.Reused)
	}
}

func (m *meter) addCall(t *Totals, usage canon.Value, reused bool) result.Usage {
	if usage == nil {
		return result.Usage{}
	}
	call := result.ParseUsage(usage)
	t.Calls++
	addKnown(&t.InputTokens, call.InputTokens)
	addKnown(&t.OutputTokens, call.OutputTokens)
	addKnown(&t.CachedTokens, call.CachedTokens)
	addKnown(&t.ReasoningTokens, call.ReasoningTokens)
	addKnown(&t.Cost, call.Cost)
	if reused {
		addKnown(&m.usage.ReusedCost, call.Cost)
	}
	return call
}

func addKnown[T int64 | float64](total **T, value *T) {
	if value == nil {
		return
	}
	if *total == nil {
		*total = new(T)
	}
	**total += *value
}

// finish returns the totals. It may be called once.
func (m *meter) finish() Usage {
	u := m.usage
	if m.judge.Calls > 0 {
		u.Judge = &m.judge
		addKnown(&u.Cost, m.judge.Cost)
	}
	// Billionths of a dollar are finer than any price, and coarser than the error of the sums.
	for _, cost := range []*float64{u.Cost, u.ReusedCost, m.judge.Cost} {
		if cost != nil {
			*cost = math.Round(*cost*1e9) / 1e9
		}
	}
	if h := &m.latency; h.Count() > 0 {
		u.LatencyMS = &Latency{h.Percentile(50), h.Percentile(90), h.Percentile(99), h.Percentile(100)}
	}
	return u
}
