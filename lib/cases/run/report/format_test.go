package report

import (
	"encoding/xml"
	"html"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/uuid"

	"bobr/lib/canon"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/dataset"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/result"
)

const awkward = "a|b\n# c\r\t<img src=x> ]]> &amp; \"`d` *e* [f](http://g) www.h @i #1 $j$ \\ \x1b[2J\u009b\u202e\x00\uffff é"

// sourceOf returns a case with these members.
func sourceOf(t *testing.T, members map[string]any) *dataset.Case {
	t.Helper()
	members["id"], members["task_type"] = uuid.NewString(), "generation"
	var block dataset.Block
	if err := block.Add(canon.MustMarshal(members)); err != nil {
		t.Fatal(err)
	}
	return &block.Cases[0]
}

// casesOf serves lines as a run would.
func casesOf(lines []Line) Cases {
	return func(q Query, visit func(Line) error) (err error) {
		for i, line := range lines {
			line.Ordinal = i
			if !q.Sources {
				line.Source = nil
			}
			if err == nil && q.wants(line.Status) && q.firstFrom(i, len(lines)) == i {
				err = visit(line)
			}
		}
		return err
	}
}

// sample is a run in which every text that users choose is awkward.
func sample(t *testing.T) (*Report, Cases) {
	t.Helper()
	r := &Report{Name: new(awkward), Status: catalog.RunCompleted, Meta: map[string]string{awkward: awkward}, Repeat: 1, Report: profile.Report{
		GateStatus: profile.Fail, Cases: profile.Cases{Planned: 32, Passed: 1, Error: 30, Missing: 1},
		Gates: []profile.GateReport{{ID: "_g_", Failures: []string{"coverage below minimum"}}},
	}, scorecard: profile.Scorecard{Gates: make([]profile.Gate, 1)}}
	source := sourceOf(t, map[string]any{"input": awkward, "expected": awkward, "metadata": map[string]string{awkward: awkward}})
	failure := result.Result{BindingID: "b", Outcome: profile.Error, Message: awkward, Output: canon.String(awkward)}
	lines := []Line{{result.Case{Status: profile.Passed}, source}, {result.Case{Status: profile.Missing}, source}}
	for range 30 {
		lines = append(lines, Line{result.Case{Status: profile.Errored, Results: []result.Result{failure}}, source})
	}
	if err := r.Measure(casesOf(lines), Breakdown{By: []string{awkward}}); err != nil {
		t.Fatal(err)
	}
	return r, casesOf(lines)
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
	r, _ := sample(t)
	text := render(t, func(w *strings.Builder) error { return r.WriteTable(w) })
	if strings.Contains(text, "\n# c") || !strings.HasSuffix(text, "FAIL: a gate failed, and cases are missing\n") {
		t.Error(text)
	}
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	r, cases := sample(t)
	page := render(t, func(w *strings.Builder) error { return r.WriteMarkdown(w, cases) })
	for _, markup := range []string{"a|b", "\n# c", "<img", "&amp;", "`d", "*e", "[f", "://", "www.", "@i", " #1", "$j", "\\", "_g"} {
		if strings.Contains(page, markup) {
			t.Errorf("the page has %q", markup)
		}
	}
	// The name, the meta's key and value, and the listed cases all still read as they were given.
	if shown := strings.Count(html.UnescapeString(page), strings.Trim(quoted(awkward), `"`)); shown != 3+MarkdownCases || !strings.Contains(page, "10 more cases") {
		t.Errorf("the text shows %d times in\n%.3000s", shown, page)
	}
	// So do each listed case's input, expected answer and output.
	if shown := strings.Count(html.UnescapeString(page), excerpt(awkward, markdownCell)); shown != 3*MarkdownCases {
		t.Errorf("the excerpt shows %d times in\n%.3000s", shown, page)
	}
}

func TestJUnitAccountsForEveryCase(t *testing.T) {
	r, cases := sample(t)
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
	if got, text := doc.Suites[1].Cases[2].Error.Text, inert(awkward); got != "input: "+text+"\nexpected: "+text+"\noutput: "+text+"\n" {
		t.Errorf("the failure reads %q", got)
	}
}

func TestDisplay(t *testing.T) {
	for value, want := range map[string]string{
		`"a\nb"`:            "a\nb",
		`{"a":"x","b":[1]}`: "a: x\nb: [1]",
		`["x",1]`:           `["x",1]`,
		`{}`:                "{}",
		`[{"content":"Hi","role":"user"},{"content":"Yes?","role":"assistant"}]`: "user: Hi\nassistant: Yes?",
		`[{"content":"Hi","name":"n","role":"user"}]`:                            `[{"content":"Hi","name":"n","role":"user"}]`,
	} {
		if got := display(canon.Value(value)); got != want {
			t.Errorf("%s reads %q", value, got)
		}
	}
	if got := excerpt("één twee\n\tdrie vier vijf zés", 15); got != "één twee …  zés" {
		t.Errorf("the excerpt is %q", got)
	}
}
