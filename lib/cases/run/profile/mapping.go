package profile

import (
	"math"
	"sort"

	"bobr/lib/canon"
)

// mapping scores a number that lies within its domain.
type mapping interface {
	domain() (low, high Number)
	score(v Number) float64
}

func decodeMapping(o canon.Fields) mapping {
	var m mapping
	switch kind := o.Get("type").OneOf("linear", "piecewise_linear", "thresholds"); kind {
	case "linear":
		m = linear{kind, decodeBounds(o), o.Get("direction").OneOf("higher_is_better", lowerIsBetter)}
	case "piecewise_linear":
		m = piecewise{kind, decodePoints(o.Get("points"))}
	case "thresholds":
		m = decodeThresholds(kind, o)
	default:
		return nil
	}
	o.Done()
	return m
}

// rising reports whether the values strictly rise, by steps that binary64 can hold.
func rising(values ...Number) bool {
	for i := 1; i < len(values); i++ {
		if step := values[i] - values[i-1]; step <= 0 || math.IsInf(float64(step), 0) {
			return false
		}
	}
	return true
}

type bounds struct {
	Min Number `json:"min"`
	Max Number `json:"max"`
}

func decodeBounds(o canon.Fields) bounds {
	b := bounds{number(o.Get("min")), number(o.Get("max"))}
	if !rising(b.Min, b.Max) {
		o.Failf("min must be less than max, by a finite amount")
	}
	return b
}

func (b bounds) domain() (low, high Number) { return b.Min, b.Max }

const lowerIsBetter = "lower_is_better"

type linear struct {
	Type string `json:"type"`
	bounds
	Direction string `json:"direction"`
}

func (l linear) score(v Number) float64 {
	p := float64((v - l.Min) / (l.Max - l.Min))
	if l.Direction == lowerIsBetter {
		return 1 - p
	}
	return p
}

type point struct {
	Value Number `json:"value"`
	Score Number `json:"score"`
}

type piecewise struct {
	Type   string  `json:"type"`
	Points []point `json:"points"`
}

func decodePoints(f canon.Field) []point {
	var values []Number
	points := canon.List(f, func(f canon.Field) point {
		o := f.Object()
		defer o.Done()
		p := point{number(o.Get("value")), fraction(o.Get("score"))}
		values = append(values, p.Value)
		return p
	})
	if len(points) < 2 || len(points) > 256 || !rising(values...) {
		f.Failf("must be 2 to 256 points whose values strictly rise")
	}
	return points
}

func (p piecewise) domain() (low, high Number) {
	return p.Points[0].Value, p.Points[len(p.Points)-1].Value
}

func (p piecewise) score(v Number) float64 {
	i := sort.Search(len(p.Points), func(i int) bool { return p.Points[i].Value >= v })
	b := p.Points[i]
	if b.Value == v {
		return float64(b.Score)
	}
	a := p.Points[i-1]
	return float64(a.Score) + float64((v-a.Value)/(b.Value-a.Value)*(b.Score-a.Score))
}

type thresholds struct {
	Type string `json:"type"`
	bounds
	Cutpoints []Number `json:"cutpoints"`
	Scores    []Number `json:"scores"`
}

func decodeThresholds(kind string, o canon.Fields) thresholds {
	t := thresholds{kind, decodeBounds(o), canon.List(o.Get("cutpoints"), number), canon.List(o.Get("scores"), fraction)}
	if len(t.Cutpoints) > 255 || !rising(append(append([]Number{t.Min}, t.Cutpoints...), t.Max)...) {
		o.Failf("cutpoints must be at most 255, strictly rise, and lie strictly between min and max")
	}
	if len(t.Scores) != len(t.Cutpoints)+1 {
		o.Failf("scores must have one entry more than cutpoints")
	}
	return t
}

func (t thresholds) score(v Number) float64 {
	return float64(t.Scores[sort.Search(len(t.Cutpoints), func(i int) bool { return t.Cutpoints[i] > v })])
}
