package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
)

// Cases calls visit for the cases of a run that a query selects; see Results.
type Cases func(q Query, visit func(Line) error) error

// quoted is the only way in which users' text enters a report: on one line, with nothing that a terminal obeys.
func quoted(text string) string { return strconv.QuoteToGraphic(text) }

func figure(value *float64) string {
	if value == nil {
		return "-"
	}
	return strconv.FormatFloat(*value, 'f', 4, 64)
}

// headline gives the verdict and, unless it is a pass, the reasons.
func (r *Report) headline() string {
	if r.Passed() {
		return "PASS"
	}
	if r.Status != catalog.RunCompleted {
		return fmt.Sprintf("NOT PASSED: the run is %s, so these figures are provisional", r.Status)
	}
	var why []string
	if !r.GatesPassed {
		why = append(why, "a gate failed")
	}
	if !r.CoverageComplete {
		why = append(why, "cases are missing")
	}
	if why == nil {
		why = append(why, "not every case passed")
	}
	return "FAIL: " + strings.Join(why, ", and ")
}

// facts are the rows that say which run this is.
func (r *Report) facts() [][]string {
	rows := [][]string{{"run", r.RunID.String()}}
	if r.Name != nil {
		rows = append(rows, []string{"name", quoted(*r.Name)})
	}
	rows = append(rows, []string{"status", string(r.Status)}, []string{"dataset version", r.DatasetVersionID.String()})
	for _, key := range slices.Sorted(maps.Keys(r.Meta)) {
		rows = append(rows, []string{"meta", quoted(key + "=" + r.Meta[key])})
	}
	return rows
}

func (r *Report) caseTable() [][]string {
	c := r.Cases
	return [][]string{
		{"planned", "passed", "failed", "error", "missing", "reused"},
		strings.Fields(fmt.Sprint(c.Planned, c.Passed, c.Failed, c.Error, c.Missing, r.Reused.Cases)),
	}
}

func (r *Report) gateTable() [][]string {
	rows := [][]string{{"gate", "mean", "coverage", "scored", "pass rate", "errors", "abstained", "verdict"}}
	for _, g := range r.Gates {
		rows = append(rows, []string{
			g.ID, figure(g.MeanScore), figure(g.Coverage), fmt.Sprintf("%d of %d", g.ScoredCount, g.ExpectedCount),
			figure(g.PassRate), fmt.Sprint(g.ErrorCount), fmt.Sprint(g.AbstainedCount), gateVerdict(g),
		})
	}
	return rows
}

func gateVerdict(g profile.GateReport) string {
	if g.Passed {
		return "pass"
	}
	return strings.Join(g.Failures, ", ")
}

// detail says what each of a case's results was.
func detail(line Line) string {
	parts := make([]string, len(line.Results))
	for i, r := range line.Results {
		parts[i] = r.BindingID + ": " + string(r.Outcome)
		if r.Score != nil {
			parts[i] = r.BindingID + ": " + figure(r.Score)
		}
		if r.Message != "" {
			parts[i] += " " + quoted(r.Message)
		}
	}
	return strings.Join(parts, "; ")
}

// WriteTable writes the report for a terminal.
func (r *Report) WriteTable(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	tables := [][][]string{r.facts(), r.caseTable()}
	if len(r.Gates) > 0 {
		tables = append(tables, r.gateTable())
	}
	for _, table := range tables {
		for _, row := range table {
			fmt.Fprintln(aligned, strings.Join(row, "\t"))
		}
		fmt.Fprintln(aligned)
	}
	fmt.Fprintln(aligned, r.headline())
	return aligned.Flush()
}
