package report

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"bobr/lib/cases/run/profile"
)

// listedCases keeps a Markdown report within what a pull request's comment may hold.
const listedCases = 20

// WriteMarkdown writes the report with the first cases that failed or had an error.
func (r *Report) WriteMarkdown(w io.Writer, cases Cases) error {
	worst := [][]string{{"ordinal", "case", "status", "results"}}
	enough := errors.New("enough")
	err := cases(Query{Statuses: []profile.Status{profile.Failed, profile.Errored}}, func(line Line) error {
		worst = append(worst, []string{fmt.Sprint(line.Ordinal), line.ID.String(), string(line.Status), detail(line)})
		if len(worst) > listedCases {
			return enough
		}
		return nil
	})
	if err != nil && !errors.Is(err, enough) {
		return err
	}
	var page strings.Builder
	fmt.Fprintf(&page, "## %s\n\n", r.headline())
	for _, fact := range r.facts() {
		fmt.Fprintf(&page, "- %s: %s\n", fact[0], literal(fact[1]))
	}
	for _, table := range [][][]string{r.caseTable(), r.gateTable(), worst} {
		writeMarkdownTable(&page, table)
	}
	if more := r.Cases.Failed + r.Cases.Error - int64(len(worst)-1); more > 0 {
		fmt.Fprintf(&page, "\n%d more cases failed or had an error; `bobr-runplan results %s` lists them all.\n", more, r.RunID)
	}
	_, err = io.WriteString(w, page.String())
	return err
}

func writeMarkdownTable(page *strings.Builder, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	page.WriteByte('\n')
	for i, row := range rows {
		for _, cell := range row {
			page.WriteString("| " + literal(cell) + " ")
		}
		page.WriteString("|\n")
		if i == 0 {
			page.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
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
