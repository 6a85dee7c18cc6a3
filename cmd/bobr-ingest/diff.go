package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/diff"
	"bobr/lib/fault"
	"bobr/lib/observe"
	"bobr/lib/tool"
)

var diffVerb = &tool.Verb{
	Name:    "diff",
	Args:    "A B",
	Summary: "list the cases that B adds, removes, changes and moves",
	Description: `A and B are files, to which the mapping flags apply, or else datasets of the catalog.

Cases pair by content first, so an inserted record is one addition; those left pair by id, then by input, then by position. With --key they pair by that field alone. Only the fewest cases that explain a new order count as moved.`,
	Examples: []string{
		"bobr-ingest diff gsm8k@v1 gsm8k@v2 --table",
		"bobr-ingest diff old.csv new.csv --input question --expected answer --summary",
		"bobr-ingest diff qa qa.jsonl --input question --key task_id",
	},
	Flags: site.Flags(sizeFlags(
		&cli.StringFlag{Name: "key", Usage: "pair cases by this `FIELD`: a column, or a JSON Pointer into the case"},
		&cli.BoolFlag{Name: "summary", Usage: "print only one line, with the counts"},
		&cli.BoolFlag{Name: "exit-code", Usage: "exit 1 if the datasets differ"},
	)...),
	Run: runDiff,
}

func runDiff(call *tool.Call) error {
	if call.Args[0] == "-" && call.Args[1] == "-" {
		return fault.Usage.Errorf("only one of A and B can be stdin")
	}
	options, err := inputOptions(call, sizes(call))
	if err != nil {
		return err
	}
	older, done, err := openStream(call, call.Args[0], options)
	if err != nil {
		return err
	}
	defer done()
	newer, done, err := openStream(call, call.Args[1], options)
	if err != nil {
		return err
	}
	defer done()
	report := func(change diff.Change) error { return call.Emit(change) }
	if call.Bool("summary") {
		report = func(diff.Change) error { return nil }
	}
	summary, err := diff.Compare(call.Ctx, older, newer, diff.Options{Key: options.Locate(call.String("key")), Scratch: options.Read.Scratch}, report)
	if err != nil {
		return err
	}
	if err := showSummary(call, summary); err != nil || !call.Bool("exit-code") || !summary.Differ() {
		return err
	}
	return tool.Exit(1)
}

func showSummary(call *tool.Call, s diff.Summary) error {
	if call.Bool("summary") {
		return call.Emit(s)
	}
	err := call.Flush()
	observe.Infof(call.Ctx, "%d added, %d removed, %d changed, %d moved, %d unchanged", s.Added, s.Removed, s.Changed, s.Moved, s.Unchanged)
	return err
}
