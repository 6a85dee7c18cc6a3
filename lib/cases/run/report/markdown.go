package report

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bobr/lib/cases/run/profile"
)

// These keep Markdown within what a pull request's comment may hold.
const (
	MarkdownCases = 20
	markdownRows  = 100 // of any table
	markdownCell  = 200 // characters of a case's text
)

// WriteMarkdown writes the report with the first cases that failed or had an error.
func (r *Report) WriteMarkdown(w io.Writer, cases Cases) error {
	failures := table{{"ordinal", "status", "input", "expected", "output", "results"}}
	enough := errors.New("enough")
	err := cases(Query{Statuses: []profile.Status{profile.Failed, profile.Errored}, Outputs: true, Sources: true}, func(line Line) error {
		texts := markdownCells(display(line.Source.Input), display(line.Source.Expected), line.output(), line.detail())
		failures = append(failures, append([]string{fmt.Sprint(line.Ordinal), string(line.Status)}, texts...))
		if len(failures) > MarkdownCases {
			return enough
		}
		return nil
	})
	if err != nil && !errors.Is(err, enough) {
		return err
	}
	var doc markdown
	doc.start(headline(r.verdict()), slices.Concat(r.facts(), r.Usage.facts()))
	doc.tables(r.scoreTable(), r.passTable(), r.caseTable(), r.gateTable())
	doc.tables(r.groupTables()...)
	doc.tables(failures)
	if more := r.Cases.Failed + r.Cases.Error - int64(len(failures)-1); more > 0 {
		fmt.Fprintf(&doc, "\n%s failed or had an error; `bobr-runplan results %s` lists them all.\n", counting(more, "more case", "more cases"), r.RunID)
	}
	_, err = io.WriteString(w, doc.String())
	return err
}

// WriteMarkdown writes the comparison with its first regressions, as many as the options' MaxCases.
func (c *Comparison) WriteMarkdown(w io.Writer) error {
	c.listed.keepOnly(string(Regressed))
	listed, err := c.listed.load(c.grouping, c.sides[:]...)
	if err != nil {
		return err
	}
	regressions := table{{"regressed", "input", "expected", "output A", "output B"}}
	for _, one := range listed {
		texts := markdownCells(one.Input, one.Expected, one.outputs[0], one.outputs[1])
		regressions = append(regressions, append([]string{fmt.Sprint(one.Ordinal)}, texts...))
	}
	var doc markdown
	doc.start(headline(c.verdict()), c.facts())
	for _, warning := range c.warnings() {
		fmt.Fprintf(&doc, "\n%s\n", literal(warning))
	}
	doc.tables(c.changeTable(), c.countTable())
	doc.tables(c.groupTables()...)
	doc.tables(c.usageTable(), regressions)
	if more := c.Regressed - int64(len(listed)); more > 0 {
		fmt.Fprintf(&doc, "\n%s regressed; `bobr-runplan compare %s %s` lists them all.\n", counting(more, "more case", "more cases"), c.A, c.B)
	}
	_, err = io.WriteString(w, doc.String())
	return err
}

func markdownCells(texts ...string) []string {
	for i, text := range texts {
		texts[i] = excerpt(text, markdownCell)
	}
	return texts
}

// markdown is a document under construction.
type markdown struct{ strings.Builder }

func (m *markdown) start(title string, list facts) {
	fmt.Fprintf(m, "## %s\n\n", literal(title))
	for _, fact := range list {
		fmt.Fprintf(m, "- %s: %s\n", fact.Name, literal(fact.Value))
	}
}

func (m *markdown) tables(tables ...table) {
	for _, t := range slices.DeleteFunc(tables, table.empty) {
		m.WriteByte('\n')
		m.row(t[0])
		m.WriteString(strings.Repeat("|---", len(t[0])) + "|\n")
		rows := t[1:]
		for _, row := range rows[:min(len(rows), markdownRows)] {
			m.row(row)
		}
		if len(rows) > markdownRows {
			fmt.Fprintf(m, "\nThat is %d of %d rows; `--format table` shows them all.\n", markdownRows, len(rows))
		}
	}
}

func (m *markdown) row(cells []string) {
	for _, cell := range cells {
		m.WriteString("| " + literal(cell) + " ")
	}
	m.WriteString("|\n")
}

// literal writes all that Markdown, HTML or a forge's own syntax could act on as
// character references, which every dialect shows as text and none reads as markup.
func literal(text string) string {
	var out strings.Builder
	for i, r := range text {
		startsLink := r == ':' && !strings.HasPrefix(text[i:], ": ") || r == '.' && strings.EqualFold(text[max(0, i-3):i], "www")
		if startsLink || strings.ContainsRune("\\`*_{}[]<>#!|~&$@^", r) {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
