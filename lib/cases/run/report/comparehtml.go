package report

import (
	"io"
	"math"
	"slices"

	"bobr/lib/cases/run/report/page"
)

// WriteHTML writes the comparison as one page, which lists as many cases as the options' MaxCases.
func (c *Comparison) WriteHTML(w io.Writer) error {
	a, b := runTitle(c.A, c.runs[0].Name), runTitle(c.B, c.runs[1].Name)
	p := &page.Page{
		Kind: "Comparison of two runs", Title: a + " → " + b, Verdict: c.verdict(), Warnings: c.warnings(),
		Labels: slices.Concat(labels("A: ", c.runs[0].Meta), labels("B: ", c.runs[1].Meta)),
		Cards:  []page.Card{c.changeCard(), runCard("A: "+a, &c.totals.a, &c.UsageA), runCard("B: "+b, &c.totals.b, &c.UsageB), c.casesCard()},
		Charts: c.charts(), Facts: c.facts(),
	}
	p.List.Sides = []string{"Output of A: " + a, "Output of B: " + b}
	return c.listed.writePage(w, p, c.grouping, c.sides[:]...)
}

// reach is how far from 0 an axis must go to show the change.
func (d *Difference) reach() float64 {
	switch {
	case d.CI95 != nil:
		return max(-d.CI95[0], d.CI95[1])
	case d.MeanChange != nil:
		return math.Abs(*d.MeanChange)
	}
	return 0
}

func (d *Difference) bar(axis page.Axis) *page.Bar {
	if d.MeanChange == nil {
		return nil
	}
	return &page.Bar{Axis: axis, Value: *d.MeanChange, Interval: (*[2]float64)(d.CI95), Reference: new(0.0), Tone: d.tone()}
}

func (c *Comparison) changeCard() page.Card {
	var f facts
	f.add("95% interval", roughChange.interval(c.CI95))
	f.add("p-value", pValue(c.PValue))
	switch c.Test {
	case McNemar:
		f.add("test", "exact McNemar")
	case PairedT:
		f.add("test", "paired t")
	}
	f.add("scored in both", thousands(c.Scored))
	f.addCount("clusters", &c.Clusters)
	return page.Card{
		Title: "Change from A to B", Figure: roughChange.of(c.MeanChange), Unit: plusOrMinus(c.StdErr),
		Bar: c.bar(page.AroundZero(c.reach())), Facts: f,
	}
}

// runCard shows a run's score over the cases that both scored, with the main facts of its usage.
func runCard(title string, scores *series, u *Usage) page.Card {
	card := scoreCard(title, scores.score())
	first := func(f facts) facts { return f[:min(1, len(f))] }
	card.Facts = slices.Concat(first(card.Facts), first(u.costFacts()), first(u.latencyFacts()), u.troubleFacts())
	return card
}

func (c *Comparison) casesCard() page.Card {
	return sharesCard(thousands(c.Shared), "in both runs", c.listed.kinds, c.listed.offered...)
}

func (c *Comparison) charts() (charts []page.Chart) {
	for name, all := range byField(c.Groups) {
		groups, note := charted(all, func(g GroupDifference) int64 { return g.Shared }, func(g GroupDifference) *float64 { return g.MeanChange })
		var reach float64
		for _, g := range groups {
			reach = max(reach, g.reach())
		}
		chart := page.Chart{
			Title: "Change by " + name, Note: "Whiskers are 95% intervals. Colour marks p below 0.05, which noise alone gives one group in twenty." + note,
			Axis: page.AroundZero(reach), Columns: []string{"change", "A → B", "p-value", "scored"},
		}
		for _, g := range groups {
			chart.Rows = append(chart.Rows, page.Row{
				Label: g.label(), Group: g.number, Bar: g.bar(chart.Axis),
				Cells: []string{roughChange.of(g.MeanChange), rough.of(g.MeanA) + " → " + rough.of(g.MeanB), pValue(g.PValue), thousands(g.Scored)},
			})
		}
		charts = append(charts, chart)
	}
	return charts
}
