package main

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var reportVerb = &tool.Verb{
	Name:    "report",
	Args:    "[RUN...]",
	Summary: "print a run's counts, gates and verdict",
	Description: `The exit code is 0 only if the run has completed and passed. Passed, failed, error and missing ` +
		`always sum to planned; until the run completes, a case without a settled result counts as missing.`,
	Examples: []string{
		"bobr-runplan report nightly --table",
		"bobr-runplan report nightly --format junit > results.xml",
		"bobr-runplan report nightly --field cases.failed",
	},
	Flags:  site.Flags(&cli.StringFlag{Name: "format", Value: "json", Usage: "`FORMAT`: json, table, markdown or junit"}),
	Chains: true,
	Run:    runReport,
}

func runReport(call *tool.Call) error {
	format, open := call.String("format"), site.CatalogOnly
	switch {
	case !slices.Contains([]string{"json", "table", "markdown", "junit"}, format):
		return fault.Usage.Errorf("--format must be json, table, markdown or junit")
	case format != "json" && call.IsSet("field"):
		return fault.Usage.Errorf("--field needs --format json")
	case format == "json" && call.Bool("table"):
		format = "table"
	case format == "junit":
		open = site.Reading // only storage knows the ids of missing cases
	}
	var verdict error
	err := eachRun(call, open, func(s *site.Site, run catalog.Run) error {
		r, err := report.Of(call.Ctx, s.Catalog, run.ID)
		if err != nil {
			return err
		}
		if !r.Passed() {
			verdict = tool.Exit(1)
		}
		cases := func(q report.Query, visit func(report.Line) error) error {
			return report.Results(call.Ctx, s.Catalog, s.Storage, run, q, visit)
		}
		switch format {
		case "table":
			return r.WriteTable(call.Stdout())
		case "markdown":
			return r.WriteMarkdown(call.Stdout(), cases)
		case "junit":
			return r.WriteJUnit(call.Stdout(), cases)
		}
		return call.Emit(r)
	})
	return cmp.Or(err, verdict)
}
