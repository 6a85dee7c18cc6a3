package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var compareFormats = formats{"markdown", "html"}

var compareVerb = &tool.Verb{
	Name:    "compare",
	Args:    "A B",
	Summary: "say whether two runs differ by more than noise, and in which cases",
	Description: `Cases are paired by content, whatever their ids. As JSON, each case whose status differs is a line, and the last line is the summary.

With --max-drop the exit code is 1 if the mean fell by more than that. For this a case that A scored and B did not ` +
		`counts as 0 in B, both runs must have completed, and B must have every case of A.`,
	Examples: []string{
		"bobr-runplan compare main candidate --max-drop 0.02",
		"bobr-runplan compare main candidate --by task_type --format html > change.html",
		"bobr-runplan compare main candidate --field p_value",
	},
	Flags: site.Flags(
		&cli.Float64Flag{Name: "max-drop", Usage: "exit 1 if the mean score fell by more than `AMOUNT`, 0 to 1", DefaultText: "any"},
		&cli.BoolFlag{Name: "shared-only", Usage: "with --max-drop, let B lack cases of A"},
		&cli.StringFlag{Name: "binding", Usage: "compare the scores of the binding with this `ID` alone"},
		&cli.BoolFlag{Name: "summary", Usage: "print only the summary"},
		compareFormats.flag(), byFlag, clusterFlag, maxCasesFlag,
	),
	Run: runCompare,
}

func runCompare(call *tool.Call) error {
	format, err := compareFormats.chosen(call)
	if err != nil {
		return err
	}
	if format == "table" {
		call.UseTable()
	}
	options, err := compareOptionsOf(call, format)
	if err != nil {
		return err
	}
	var runs []catalog.Run
	err = eachRun(call, site.Reading, func(s *site.Site, run catalog.Run) error {
		runs = append(runs, run)
		if len(runs) != 2 {
			return nil
		}
		comparison, err := report.Compare(call.Ctx, s.Catalog, s.Storage, runs[0], runs[1], options)
		if err != nil {
			return err
		}
		if err := printComparison(call, comparison, format); err != nil {
			return err
		}
		return comparison.Check()
	})
	if err == nil && len(runs) != 2 {
		return fault.Usage.Errorf("two runs are needed, not %d", len(runs))
	}
	return err
}

func compareOptionsOf(call *tool.Call, format string) (o report.CompareOptions, err error) {
	o.Binding = call.String("binding")
	if call.IsSet("max-drop") {
		o.Limit = &report.DropLimit{MaxDrop: call.Float64("max-drop"), SharedOnly: call.Bool("shared-only")}
		if inRange := o.Limit.MaxDrop >= 0 && o.Limit.MaxDrop <= 1; !inRange {
			return o, fault.Usage.Errorf("--max-drop must be from 0 to 1")
		}
	}
	switch {
	case format == "html":
		o.MaxCases = call.Int("max-cases")
	case format == "markdown":
		o.MaxCases = report.MarkdownCases
	case !call.Bool("summary"):
		o.Visit = func(flip report.Flip) error { return call.Emit(flip) }
	}
	o.Breakdown, err = breakdownOf(call)
	return o, err
}

func printComparison(call *tool.Call, c *report.Comparison, format string) error {
	if err := call.Flush(); err != nil {
		return err
	}
	switch format {
	case "table":
		return c.WriteTable(call.Stdout())
	case "markdown":
		return c.WriteMarkdown(call.Stdout())
	case "html":
		return c.WriteHTML(call.Stdout())
	}
	return call.Emit(c)
}
