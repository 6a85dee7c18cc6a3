// Package score turns a model's outputs into results, by comparing them with what was expected or by
// asking another model.
package score

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"bobr/lib/canon"
	"bobr/lib/cases/filter"
	"bobr/lib/cases/model"
	"bobr/lib/fault"
	"bobr/lib/observe"
)

const maxAnswerBytes = 256

var (
	errNoOutput       = errors.New("the line has no output to score; bobr-ask adds one")
	errNoExpected     = errors.New("the case has no expected answer; import its column with --expected")
	errNestedExpected = errors.New("expected holds an object or a list of lists; import a part of it with --expected, or use --extract-expected")
)

// Scorer turns lines with an output into results.
type Scorer struct {
	Extract         *regexp.Regexp // narrows the output; nil for all of it
	ExtractExpected *regexp.Regexp
	Bindings        []string // those to answer; none for all that a case is sent with
	Failures        filter.Failures
}

// verdict is what a scorer makes of one output.
type verdict struct {
	score      float64
	graded     bool   // the value is the score, not whether it is 1
	answer     string // "" if the output holds none
	note       string
	judgeUsage *model.Usage
	err        error // there is no score
}

// Compare returns the step of a filter that scores by a method.
func (s *Scorer) Compare(ctx context.Context, method Method) filter.Step {
	return func(line *filter.Line) ([]byte, filter.Call, error) {
		bindings, err := s.bindings(line)
		if err != nil {
			return nil, nil, err
		}
		if line.Failed() {
			return passOn(line, bindings), nil, nil
		}
		return s.format(ctx, line, bindings, s.compare(line, method)), nil, nil
	}
}

func (s *Scorer) compare(line *filter.Line, method Method) verdict {
	output, err := s.output(line)
	if err != nil {
		return verdict{err: err}
	}
	expected, err := s.expected(line)
	if err != nil {
		return verdict{err: err}
	}
	v := verdict{answer: method.answer(output), graded: method.graded, err: method.unusable}
	for _, text := range expected {
		want := method.wanted(text)
		if want == "" {
			continue
		}
		v.err = nil
		if v.answer != "" {
			v.score = max(v.score, method.compare(v.answer, want))
		}
	}
	return v
}

// output returns the text to score: "" for null, or where Extract finds nothing.
func (s *Scorer) output(line *filter.Line) (string, error) {
	output := line.Get("output")
	if output == nil {
		return "", errNoOutput
	}
	if output.Kind() == canon.Null {
		return "", nil
	}
	if len(output) > model.MaxOutputBytes {
		return "", fmt.Errorf("the output is longer than %d MiB", model.MaxOutputBytes>>20)
	}
	text := model.Text(output)
	if s.Extract != nil {
		text, _ = lastGroup(s.Extract, text)
	}
	return text, nil
}

// expected returns the texts of which any is right.
func (s *Scorer) expected(line *filter.Line) ([]string, error) {
	expected := line.Case().Get("expected")
	if len(expected) > model.MaxOutputBytes {
		return nil, fmt.Errorf("expected is longer than %d MiB", model.MaxOutputBytes>>20)
	}
	values := []canon.Value{expected}
	if expected.Kind() == canon.Array {
		values = nil
		for _, value := range expected.Elements() {
			values = append(values, value)
		}
	}
	values = slices.DeleteFunc(values, func(v canon.Value) bool { return v.Kind() <= canon.Null })
	if len(values) == 0 {
		return nil, errNoExpected
	}
	var texts []string
	for _, value := range values {
		text, found := model.Text(value), true
		if s.ExtractExpected != nil {
			text, found = lastGroup(s.ExtractExpected, text)
		} else if value.Kind() >= canon.Array {
			return nil, errNestedExpected
		}
		if found {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		return nil, errors.New("--extract-expected matches nothing in expected")
	}
	return texts, nil
}

// bindings returns the binding_id of each result to print for the line: one nil where it needs none.
func (s *Scorer) bindings(line *filter.Line) ([]canon.Value, error) {
	var chosen []canon.Value
	var sent []string
	for _, binding := range line.Get("bindings").Elements() {
		id := binding.Get("id")
		sent = append(sent, id.Text())
		if len(s.Bindings) == 0 || slices.Contains(s.Bindings, id.Text()) {
			chosen = append(chosen, id)
		}
	}
	switch {
	case !line.FromWorker(), len(sent) <= 1 && len(chosen) == len(sent):
		return []canon.Value{nil}, nil
	case len(chosen) == 0:
		return nil, fault.Usage.Errorf("--binding names none of the case's bindings").WithHint("it was sent with %s", strings.Join(sent, ", "))
	}
	return chosen, nil
}

// format prints a verdict. Each of its members replaces that of an earlier scorer, even when it is absent.
func (s *Scorer) format(ctx context.Context, line *filter.Line, bindings []canon.Value, v verdict) []byte {
	var value, answer, unparsed canon.Value
	outcome := []filter.Field{{Name: "outcome"}, {Name: "message"}}
	observe.Count(ctx, "cases", 1)
	if v.err != nil {
		s.Failures.Add(line, v.err)
		outcome = filter.Failure(v.err)
	} else {
		value = canon.MustMarshal(v.score == 1)
		if v.graded {
			value = canon.MustMarshal(v.score)
		}
		if v.answer == "" {
			unparsed = canon.MustMarshal(true)
		} else {
			answer = canon.String(filter.Cut(v.answer, maxAnswerBytes))
		}
		if v.note != "" {
			outcome = []filter.Field{{Name: "outcome"}, filter.Message(v.note)}
		}
		observe.Count(ctx, "right", int64(point(v.score == 1)))
		observe.Count(ctx, "unparsed", int64(point(v.answer == "")))
	}
	fields := append([]filter.Field{{Name: "value", Value: value}, {Name: "answer", Value: answer}, {Name: "unparsed", Value: unparsed}}, outcome...)
	return results(line, bindings, fields, v.judgeUsage.JSON())
}

// passOn prints the error of an earlier command as a result.
func passOn(line *filter.Line, bindings []canon.Value) []byte {
	return results(line, bindings, []filter.Field{member(line, "outcome"), member(line, "message")}, line.Get("judge_usage"))
}

// results prints fields for each binding. A worker gets only what a result may have; any other line is kept whole.
func results(line *filter.Line, bindings []canon.Value, fields []filter.Field, judgeUsage canon.Value) (text []byte) {
	paid := []filter.Field{member(line, "usage"), {Name: "judge_usage", Value: judgeUsage}}
	if !line.FromWorker() {
		id := filter.Field{Name: "case_id", Value: line.Get("case_id")}
		if id.Value == nil {
			id.Value = line.Get("id")
		}
		return line.With(slices.Concat([]filter.Field{id}, fields, paid)...)
	}
	for _, binding := range bindings {
		name := []filter.Field{member(line, "case_id"), {Name: "binding_id", Value: binding}, member(line, "repeat")}
		text = append(text, filter.Format(slices.Concat(name, fields, []filter.Field{member(line, "output")}, paid)...)...)
		paid = nil // a call is counted once
	}
	return text
}

func member(line *filter.Line, name string) filter.Field {
	return filter.Field{Name: name, Value: line.Get(name)}
}
