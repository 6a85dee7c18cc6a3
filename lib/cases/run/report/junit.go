package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"bobr/lib/cases/run/profile"
)

type junitCase struct {
	XMLName xml.Name      `xml:"testcase"`
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitText is the most characters of a case's input, expected answer or output.
const junitText = 1000

// WriteJUnit writes two suites: the run's verdict with its gates, and every case.
// A missing case is an error and not a skip, so that no tool shows an incomplete run as passing.
func (r *Report) WriteJUnit(w io.Writer, cases Cases) error {
	verdicts, failures := []junitCase{{Class: "run", Name: "verdict"}}, int64(0)
	if !r.Passed() {
		verdicts[0].Failure = &junitProblem{Message: headline(r.verdict())}
		failures++
	} else if !r.ThresholdSet {
		verdicts[0].Skipped = &junitProblem{Message: headline(r.verdict())}
	}
	for i, g := range r.Gates {
		gate := junitCase{Class: "gates", Name: g.ID}
		if !g.Passed {
			gate.Failure = &junitProblem{Message: fmt.Sprintf("%s (mean %s, coverage %s)", r.gateVerdict(i), figure(g.MeanScore), figure(g.Coverage))}
			failures++
		}
		verdicts = append(verdicts, gate)
	}
	doc := xml.NewEncoder(w)
	doc.Indent("", "  ")
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	tests, errs := int64(len(verdicts)), r.Cases.Error+r.Cases.Missing
	all := counted("testsuites", r.RunID.String(), tests+r.Cases.Planned, failures+r.Cases.Failed, errs)
	err := within(doc, all, func() error {
		err := within(doc, counted("testsuite", "gates", tests, failures, 0), func() error { return doc.Encode(verdicts) })
		if err != nil {
			return err
		}
		return within(doc, counted("testsuite", "cases", r.Cases.Planned, r.Cases.Failed, errs), func() error {
			return cases(Query{Outputs: true, Sources: true}, func(line Line) error { return doc.Encode(junitOf(line)) })
		})
	})
	if err == nil {
		err = doc.Close()
	}
	if err == nil {
		_, err = io.WriteString(w, "\n")
	}
	return err
}

func counted(element, name string, tests, failures, errs int64) xml.StartElement {
	attribute := func(name string, value any) xml.Attr {
		return xml.Attr{Name: xml.Name{Local: name}, Value: fmt.Sprint(value)}
	}
	return xml.StartElement{Name: xml.Name{Local: element}, Attr: []xml.Attr{
		attribute("name", name), attribute("tests", tests), attribute("failures", failures), attribute("errors", errs),
	}}
}

func within(doc *xml.Encoder, start xml.StartElement, content func() error) error {
	if err := doc.EncodeToken(start); err != nil {
		return err
	}
	if err := content(); err != nil {
		return err
	}
	return doc.EncodeToken(start.End())
}

func junitOf(line Line) junitCase {
	c := junitCase{Class: "cases", Name: line.ID.String()}
	switch line.Status {
	case profile.Failed:
		c.Failure = problemOf(line, line.detail())
	case profile.Errored:
		c.Error = problemOf(line, line.detail())
	case profile.Missing:
		c.Error = problemOf(line, "missing: the case lacks a result")
	}
	return c
}

func problemOf(line Line, message string) *junitProblem {
	problem := &junitProblem{Message: message}
	for _, part := range [][2]string{{"input", display(line.Source.Input)}, {"expected", display(line.Source.Expected)}, {"output", line.output()}} {
		if name, text := part[0], part[1]; text != "" {
			problem.Text += name + ": " + inert(shorten(text, junitText)) + "\n"
		}
	}
	return problem
}
