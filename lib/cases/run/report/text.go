package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// WriteTable writes the report for a terminal.
func (r *Report) WriteTable(w io.Writer) error {
	tables := append(r.groupTables(), r.passTable(), r.scoreTable(), r.caseTable(), r.gateTable())
	return writeText(w, []facts{r.facts(), r.Usage.facts()}, tables, headline(r.verdict()))
}

// WriteTable writes the comparison for a terminal.
func (c *Comparison) WriteTable(w io.Writer) error {
	tables := append(c.groupTables(), c.usageTable(), c.countTable(), c.changeTable())
	return writeText(w, []facts{c.facts()}, tables, append(c.warnings(), headline(c.verdict()))...)
}

// writeText ends on the lines that matter most, since they stay in view.
func writeText(w io.Writer, lists []facts, tables []table, last ...string) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, list := range lists {
		for _, fact := range list {
			fmt.Fprintf(aligned, "%s\t%s\n", fact.Name, fact.Value)
		}
		if len(list) > 0 {
			fmt.Fprintln(aligned)
		}
	}
	for _, t := range slices.DeleteFunc(tables, table.empty) {
		for _, row := range t {
			fmt.Fprintln(aligned, strings.Join(row, "\t"))
		}
		fmt.Fprintln(aligned)
	}
	fmt.Fprintln(aligned, strings.Join(last, "\n"))
	return aligned.Flush()
}

func (t table) empty() bool { return len(t) < 2 }
