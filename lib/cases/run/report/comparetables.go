package report

import (
	"fmt"
	"slices"
	"strings"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/report/page"
)

// sideNames are what the two runs of a comparison are called.
const sideNames = "AB"

// verdict is that of the limit if one is set, and otherwise the conclusion.
func (c *Comparison) verdict() page.Verdict {
	if err := c.Check(); err != nil {
		return page.Verdict{Label: "FAIL", Reason: err.Error(), Tone: page.Bad}
	}
	v := page.Verdict{Label: "NO CLEAR CHANGE", Reason: c.Conclusion, Tone: c.tone()}
	switch {
	case c.options.Limit != nil:
		v.Label, v.Tone = "PASS", page.Good
		v.Reason = fmt.Sprintf("the mean fell by no more than %v; %s", c.options.Limit.MaxDrop, c.Conclusion)
	case v.Tone == page.Good:
		v.Label = "BETTER"
	case v.Tone == page.Bad:
		v.Label = "WORSE"
	}
	return v
}

func (d *Difference) tone() page.Tone {
	switch {
	case !d.Significant:
		return page.Neutral
	case *d.MeanChange > 0:
		return page.Good
	}
	return page.Bad
}

// warnings say what the change in mean leaves out.
func (c *Comparison) warnings() (lines []string) {
	for i, run := range c.runs {
		if run.Status != catalog.RunCompleted {
			lines = append(lines, fmt.Sprintf("Run %c is %s, so these figures are provisional.", sideNames[i], run.Status))
		}
	}
	if c.Lost > 0 {
		lines = append(lines, "The change leaves out "+counting(c.Lost, "case", "cases")+" that A scored and B did not.")
	}
	if c.OnlyA > 0 || c.OnlyB > 0 {
		lines = append(lines, fmt.Sprintf("The change leaves out %s found only in A, and %s found only in B.", counting(c.OnlyA, "case", "cases"), thousands(c.OnlyB)))
	}
	return lines
}

func (c *Comparison) facts() (f facts) {
	for i, run := range c.runs {
		text := run.ID.String()
		if run.Name != nil {
			text += " " + quoted(*run.Name)
		}
		f.add("run "+sideNames[i:i+1], text)
	}
	if c.Binding != "" {
		f.add("binding", c.Binding)
	}
	if c.Cluster != "" {
		f.add("clustered by", fmt.Sprintf("%s, %s", quoted(c.Cluster), counting(c.Clusters, "cluster", "clusters")))
	}
	return f
}

func differenceHeader() []string {
	return []string{"mean A", "mean B", "change", "stderr", "95% interval", "p-value"}
}

func (d *Difference) cells() []string {
	return []string{figure(d.MeanA), figure(d.MeanB), exactChange.of(d.MeanChange), figure(d.StdErr), exactChange.interval(d.CI95), pValue(d.PValue)}
}

// usageTable has a row for each fact that either run has.
func (c *Comparison) usageTable() table {
	t := table{{"usage", "A", "B"}}
	for side, usage := range []*Usage{&c.UsageA, &c.UsageB} {
		for _, fact := range usage.facts() {
			row := slices.IndexFunc(t, func(row []string) bool { return row[0] == fact.Name })
			if row < 0 {
				row, t = len(t), append(t, []string{fact.Name, absent, absent})
			}
			t[row][1+side] = fact.Value
		}
	}
	return t
}

func (c *Comparison) groupTables() (tables []table) {
	for name, groups := range byField(c.Groups) {
		t := table{append([]string{name, "scored"}, differenceHeader()...)}
		for _, g := range groups {
			t = append(t, append([]string{g.label(), fmt.Sprint(g.Scored)}, g.cells()...))
		}
		tables = append(tables, t)
	}
	return tables
}

func (c *Comparison) countTable() table {
	return table{
		{"shared", "scored", "fixed", "regressed", "lost scores", "only A", "only B"},
		strings.Fields(fmt.Sprint(c.Shared, c.Scored, c.Fixed, c.Regressed, c.Lost, c.OnlyA, c.OnlyB)),
	}
}

func (c *Comparison) changeTable() table { return table{differenceHeader(), c.cells()} }
