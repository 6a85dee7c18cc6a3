package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var compareVerb = &tool.Verb{
	Name:    "compare",
	Args:    "A B",
	Summary: "list the cases whose status differs between two runs, then the change in mean",
	Description: `Cases are paired by content, whatever their ids. The last line is the summary.

With --max-drop the exit code is 1 if the mean fell by more than that. For this a case that A scored and B did not ` +
		`counts as 0 in B, and both runs must have completed and share a scored case.`,
	Examples: []string{"bobr-runplan compare main candidate --max-drop 0.02", "bobr-runplan compare main candidate --summary --field mean_change"},
	Flags: site.Flags(
		&cli.Float64Flag{Name: "max-drop", Usage: "exit 1 if the mean score fell by more than `AMOUNT`, 0 to 1", DefaultText: "any"},
		&cli.BoolFlag{Name: "summary", Usage: "print only the summary"},
	),
	Run: runCompare,
}

func runCompare(call *tool.Call) error {
	limit := call.Float64("max-drop")
	if inRange := limit >= 0 && limit <= 1; !inRange {
		return fault.Usage.Errorf("--max-drop must be from 0 to 1")
	}
	var runs []catalog.Run
	err := eachRun(call, site.Reading, func(s *site.Site, run catalog.Run) error {
		runs = append(runs, run)
		if len(runs) != 2 {
			return nil
		}
		summary, err := report.Compare(call.Ctx, s.Catalog, s.Storage, runs[0], runs[1], func(flip report.Flip) error {
			if call.Bool("summary") {
				return nil
			}
			return call.Emit(flip)
		})
		if err == nil {
			err = call.Flush()
		}
		if err = printer(call)(summary, err); err != nil || !call.IsSet("max-drop") {
			return err
		}
		return summary.Check(limit)
	})
	if err == nil && len(runs) != 2 {
		return fault.Usage.Errorf("two runs are needed, not %d", len(runs))
	}
	return err
}
