package result

import "bobr/lib/canon"

// Usage is what a call of a model took. What the evaluator left out is nil.
type Usage struct {
	InputTokens, OutputTokens, CachedTokens, ReasoningTokens *int64

	LatencyMS    *float64
	Cost         *float64 // in dollars
	FinishReason string
}

// maxFigure is far above any real count, time or price, and keeps their totals from overflowing.
const maxFigure = 1 << 32

// ParseUsage reads a result's usage. It passes over the members that it does not know, and figures that make no sense.
func ParseUsage(object canon.Value) (u Usage) {
	for name, value := range object.Members() {
		switch string(name) {
		case "input_tokens":
			u.InputTokens = figure[int64](value)
		case "output_tokens":
			u.OutputTokens = figure[int64](value)
		case "cached_tokens":
			u.CachedTokens = figure[int64](value)
		case "reasoning_tokens":
			u.ReasoningTokens = figure[int64](value)
		case "latency_ms":
			u.LatencyMS = figure[float64](value)
		case "cost":
			u.Cost = figure[float64](value)
		case "finish_reason":
			u.FinishReason = value.Text()
		}
	}
	return u
}

func figure[T int64 | float64](value canon.Value) *T {
	number, ok := value.Float()
	if !ok || number < 0 || number > maxFigure {
		return nil
	}
	return new(T(number))
}
