package report

import (
	"fmt"
	"math"
	"strconv"

	"bobr/lib/cases/stats"
)

// absent stands for a figure that does not exist.
const absent = "-"

// quoted is users' text in full: on one line, with nothing that a terminal obeys.
func quoted(text string) string { return strconv.QuoteToGraphic(text) }

// style is the printf verb of a figure.
type style string

// Tables show four decimals, so that a mean can be told from a limit near it. Charts show three.
const (
	exact       style = "%.4f"
	exactChange style = "%+.4f"
	rough       style = "%.3f"
	roughChange style = "%+.3f"
)

func (s style) of(value *float64) string {
	if value == nil {
		return absent
	}
	return fmt.Sprintf(string(s), *value)
}

func (s style) interval(i *stats.Interval) string {
	if i == nil {
		return absent
	}
	return s.of(&i[0]) + " to " + s.of(&i[1])
}

func figure(value *float64) string { return exact.of(value) }

func pValue(p *float64) string {
	if p != nil && *p < 0.0001 {
		return "<0.0001"
	}
	return figure(p)
}

// thousands writes a count with commas.
func thousands(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// counting writes a count with its noun, in the singular or the plural.
func counting(n int64, one, several string) string {
	if n == 1 {
		return "1 " + one
	}
	return thousands(n) + " " + several
}

// dollars writes cents, or as many decimals as two significant digits need.
func dollars(cost float64) string {
	decimals := 2
	if cost > 0 {
		decimals = max(2, 1-int(math.Floor(math.Log10(cost))))
	}
	return fmt.Sprintf("$%.*f", decimals, cost)
}

func milliseconds(ms float64) string {
	if ms < 1000 {
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.1f s", ms/1000)
}
