package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var resultsVerb = &tool.Verb{
	Name:    "results",
	Args:    "[RUN...]",
	Summary: "print a line for each case of a run, in order",
	Examples: []string{
		"bobr-runplan results nightly --status failed --with-cases",
		"bobr-runplan results nightly --status error,missing --field case_id",
	},
	Flags: site.Flags(
		&cli.StringSliceFlag{Name: "status", Usage: "only cases whose `STATUS` is passed, failed, error or missing"},
		&cli.BoolFlag{Name: "with-cases", Usage: "add each case as \"source\""},
		&cli.BoolFlag{Name: "no-outputs", Usage: "do not fetch the outputs that workers stored"},
	),
	Chains: true,
	Run: func(call *tool.Call) error {
		q := report.Query{Outputs: !call.Bool("no-outputs"), Sources: call.Bool("with-cases")}
		for _, list := range call.StringSlice("status") {
			for status := range strings.SplitSeq(list, ",") {
				if !slices.Contains(profile.Statuses(), profile.Status(status)) {
					return fault.Usage.Errorf("--status must be passed, failed, error or missing, not %q", status)
				}
				q.Statuses = append(q.Statuses, profile.Status(status))
			}
		}
		var text []byte
		return eachRun(call, site.Reading, func(s *site.Site, run catalog.Run) error {
			return report.Results(call.Ctx, s.Catalog, s.Storage, run, q, func(line report.Line) error {
				text = line.AppendJSON(text[:0])
				return call.EmitLines(text)
			})
		})
	},
}
