package report

import (
	"encoding/xml"
	"html"
	"slices"
	"strings"
	"testing"
	"unicode"

	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
)

const awkward = "a|b\n# c\r\t<img src=x> ]]> &amp; \"`d` *e* [f](http://g) www.h @i #1 $j$ \\ \x1b[2J\u009b\u202e\x00\uffff é"

// sample is a run in which every text that users choose is awkward.
func sample() (*Report, Cases) {
	r := &Report{Name: new(awkward), Status: catalog.RunCompleted, Meta: map[string]string{awkward: awkward}, Report: profile.Report{
		GateStatus: profile.Fail, Cases: profile.Cases{Planned: 32, Passed: 1, Error: 30, Missing: 1},
		Gates: []profile.GateReport{{ID: "_g_", Failures: []string{"coverage below minimum"}}},
	}}
	lines := []Line{{Case: result.Case{Status: profile.Passed}}, {Case: result.Case{Status: profile.Missing}}}
	for range 30 {
		lines = append(lines, Line{Case: result.Case{Status: profile.Errored, Results: []result.Result{{BindingID: "b", Outcome: profile.Error, Message: awkward}}}})
	}
	return r, func(q Query, visit func(Line) error) (err error) {
		for _, line := range lines {
			if err == nil && q.wants(line.Status) {
				err = visit(line)
			}
		}
		return err
	}
}

func render(t *testing.T, write func(*strings.Builder) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	if at := strings.IndexFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); at >= 0 {
		t.Errorf("a terminal would obey %.20q", out.String()[at:])
	}
	return out.String()
}

func TestTextStaysTextInATable(t *testing.T) {
	r, _ := sample()
	text := render(t, func(w *strings.Builder) error { return r.WriteTable(w) })
	if strings.Contains(text, "\n# c") || !strings.HasSuffix(text, "FAIL: a gate failed, and cases are missing\n") {
		t.Error(text)
	}
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	r, cases := sample()
	page := render(t, func(w *strings.Builder) error { return r.WriteMarkdown(w, cases) })
	for _, markup := range []string{"a|b", "\n# c", "<img", "&amp;", "`d", "*e", "[f", "://", "www.", "@i", " #1", "$j", "\\", "_g"} {
		if strings.Contains(page, markup) {
			t.Errorf("the page has %q", markup)
		}
	}
	// The name, the meta's key and value, and the listed cases all still read as they were given.
	if shown := strings.Count(html.UnescapeString(page), strings.Trim(quoted(awkward), `"`)); shown != 3+listedCases || !strings.Contains(page, "10 more cases") {
		t.Errorf("the text shows %d times in\n%s", shown, page)
	}
}

func TestJUnitAccountsForEveryCase(t *testing.T) {
	r, cases := sample()
	var doc struct {
		Suites []struct {
			Tests    int         `xml:"tests,attr"`
			Failures int         `xml:"failures,attr"`
			Errors   int         `xml:"errors,attr"`
			Cases    []junitCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(render(t, func(w *strings.Builder) error { return r.WriteJUnit(w, cases) })), &doc); err != nil {
		t.Fatal(err)
	}
	var counts []int
	for _, suite := range doc.Suites {
		sound := len(slices.DeleteFunc(slices.Clone(suite.Cases), func(c junitCase) bool { return c.Failure != nil || c.Error != nil }))
		counts = append(counts, suite.Tests, len(suite.Cases), suite.Failures, suite.Errors, sound)
	}
	if want := []int{2, 2, 2, 0, 0, 32, 32, 0, 31, 1}; !slices.Equal(counts, want) {
		t.Fatalf("got the counts %v, want %v", counts, want)
	}
	if got := doc.Suites[1].Cases[2].Error.Message; got != "b: error "+quoted(awkward) {
		t.Errorf("the message reads %s", got)
	}
}
