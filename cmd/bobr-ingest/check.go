package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"bobr/lib/cases/dataset"
	"bobr/lib/cases/input/feed"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var checkVerb = &tool.Verb{
	Name:    "check",
	Args:    "[FILE...]",
	Summary: "list what is wrong with a dataset, without storing it",
	Description: `Each fault is a line with its file, line, column and message, and the exit code is then 2, as an upload's would be. A valid dataset gives one line, with its identities. Cases with the same input, context and task type but different expected answers get a warning.

` + inputHelp,
	Examples: []string{"bobr-ingest check cases.jsonl", "bobr-ingest check qa.csv --input question --id id --table"},
	Flags:    sizeFlags(&cli.IntFlag{Name: "max-errors", Value: 100, Usage: "stop after `N` faults; 0 for no limit"}),
	Run:      runCheck,
}

// faultLine is one thing wrong with a file.
type faultLine struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Row     int    `json:"row,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

func describeFault(err error) faultLine {
	line := faultLine{Message: err.Error(), Hint: fault.HintOf(err)}
	if at, ok := errors.AsType[*feed.Error](err); ok {
		line.File, line.Line, line.Column, line.Message = at.File, at.Line, at.Column, at.Err.Error()
		if at.Column == 0 {
			line.Row, line.Line = at.Line, 0
		}
	}
	return line
}

var errEnough = errors.New("enough faults")

func runCheck(call *tool.Call) error {
	var first error
	count := 0
	report := func(err error) error {
		count++
		if first == nil {
			first = err
		}
		if err := call.Emit(describeFault(err)); err != nil || count != call.Int("max-errors") {
			return err
		}
		return errEnough
	}
	identity, err := checkInput(call, report)
	if err != nil && fault.KindOf(err) == fault.Invalid { // one that the reader could not get past
		err = report(err)
	}
	switch {
	case errors.Is(err, errEnough):
		return fault.Invalid.Errorf("stopped at --max-errors %d; the first fault: %w", count, first)
	case err != nil:
		return err
	case count > 1:
		return fault.Invalid.Errorf("%d faults; the first: %w", count, first)
	case count == 1:
		return first
	}
	return call.Emit(identity)
}

func checkInput(call *tool.Call, report func(error) error) (dataset.Identity, error) {
	source, err := openInput(call, call.Args, sizes(call))
	if err != nil {
		return dataset.Identity{}, err
	}
	defer source.Close()
	return source.Check(call.Ctx, report)
}
