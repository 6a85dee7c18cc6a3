package page

import (
	"fmt"
	"strconv"
)

// Chart is a table with a bar in each row.
type Chart struct {
	Title, Note string
	Axis        Axis
	Columns     []string // after the bar; a narrow screen shows only the first
	Rows        []Row
}

// Row is one group of cases in a chart.
type Row struct {
	Label string
	Group int // as in Case.Groups
	Bar   *Bar
	Cells []string
}

// Bar is an estimate on an axis.
type Bar struct {
	Axis      Axis
	Value     float64
	Interval  *[2]float64
	Reference *float64 // where a dashed line crosses the bar
	Tone      Tone
}

// Span is the part of the bar between 0 and its value.
func (b *Bar) Span() Span {
	from, to := b.Axis.share(min(0, b.Value)), b.Axis.share(max(0, b.Value))
	return Span{Start: percent(from), Width: percent(to - from)}
}

// Span is a part of a width, as SVG lengths.
type Span struct {
	Start, Width string
	Tone         Tone
}

// Shares divides a width in proportion to counts, each with its tone.
func Shares(counts []int64, tones []Tone) (spans []Span) {
	var total, before float64
	for _, count := range counts {
		total += float64(count)
	}
	for i, count := range counts {
		if count > 0 {
			spans = append(spans, Span{percent(before / total), percent(float64(count) / total), tones[i]})
			before += float64(count)
		}
	}
	return spans
}

// Axis is the range of values that a bar's width stands for.
type Axis struct{ Low, High float64 }

// AroundZero returns a round axis that reaches at least that far on both sides of 0, up to 1.
func AroundZero(reach float64) Axis {
	for _, end := range []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8} {
		if reach <= end {
			return Axis{-end, end}
		}
	}
	return Axis{-1, 1}
}

// At is the position of a value, as an SVG length.
func (a Axis) At(value float64) string { return percent(a.share(value)) }

func (a Axis) share(value float64) float64 { return (value - a.Low) / (a.High - a.Low) }

// Ticks label the ends and the quarters of the axis.
func (a Axis) Ticks() (labels []string) {
	for quarter := range 5 {
		value := (a.Low*float64(4-quarter) + a.High*float64(quarter)) / 4
		label := strconv.FormatFloat(value, 'g', 3, 64)
		if a.Low < 0 && value > 0 {
			label = "+" + label
		}
		labels = append(labels, label)
	}
	return labels
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
