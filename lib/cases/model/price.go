package model

import (
	"math"
	"strconv"
	"strings"

	"bobr/lib/fault"
)

// Price is in dollars for a million tokens.
type Price struct{ Input, Output, Cached float64 }

const maxPrice = 1e9

// ParsePrice reads IN,OUT or IN,OUT,CACHED. Without the third, cached input costs as much as other input.
func ParsePrice(text string) (*Price, error) {
	wrong := fault.Usage.Errorf("--price takes IN,OUT or IN,OUT,CACHED in dollars for a million tokens, such as 0.15,0.60")
	var amounts []float64
	for part := range strings.SplitSeq(text, ",") {
		dollars, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || math.IsNaN(dollars) || dollars < 0 || dollars > maxPrice {
			return nil, wrong
		}
		amounts = append(amounts, dollars)
	}
	switch len(amounts) {
	case 2:
		return &Price{amounts[0], amounts[1], amounts[0]}, nil
	case 3:
		return &Price{amounts[0], amounts[1], amounts[2]}, nil
	}
	return nil, wrong
}

// cost returns nil unless the server counted the tokens both ways.
func (p *Price) cost(u *Usage) *float64 {
	if u.InputTokens == nil || u.OutputTokens == nil {
		return nil
	}
	cached := min(valueOf(u.CachedTokens), *u.InputTokens)
	microdollars := float64(*u.InputTokens-cached)*p.Input + float64(cached)*p.Cached + float64(*u.OutputTokens)*p.Output
	return new(math.Round(microdollars*1e6) / 1e12) // rounded, so that it prints without binary noise
}
