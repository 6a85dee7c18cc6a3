package main

import (
	"cmp"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var reportFormats = formats{"markdown", "junit", "html"}

var reportVerb = &tool.Verb{
	Name:    "report",
	Args:    "[RUN...]",
	Summary: "print a run's verdict, its score with error bars, and its cost",
	Description: `The exit code is 0 only if the run has completed and passed, or has completed with no threshold set. ` +
		`Passed, failed, error and missing always sum to planned; a case without a result counts as missing.`,
	Examples: []string{
		"bobr-runplan report nightly --table",
		"bobr-runplan report nightly --by task_type --format html > run.html",
		"bobr-runplan report nightly --format junit > results.xml",
		"bobr-runplan report nightly --field score.ci95",
	},
	Flags:  site.Flags(reportFormats.flag(), byFlag, clusterFlag, maxCasesFlag),
	Chains: true,
	Run:    runReport,
}

func runReport(call *tool.Call) error {
	format, err := reportFormats.chosen(call)
	if err != nil {
		return err
	}
	breakdown, err := breakdownOf(call)
	if err != nil {
		return err
	}
	open := site.Reading
	if (format == "json" || format == "table") && !breakdown.NeedsSources() {
		open = site.CatalogOnly
	}
	var verdict error
	reported := false
	err = eachRun(call, open, func(s *site.Site, run catalog.Run) error {
		if reported && format == "html" {
			return fault.Usage.Errorf("a page shows one run").WithHint("to see two side by side, use compare --format html")
		}
		reported = true
		r, err := report.Of(call.Ctx, s.Catalog, run.ID)
		if err != nil {
			return err
		}
		if !r.Passed() {
			verdict = tool.Exit(1)
		}
		cases := report.CasesOf(call.Ctx, s.Catalog, s.Storage, run)
		if err := r.Measure(cases, breakdown); err != nil {
			return err
		}
		switch format {
		case "table":
			return r.WriteTable(call.Stdout())
		case "markdown":
			return r.WriteMarkdown(call.Stdout(), cases)
		case "junit":
			return r.WriteJUnit(call.Stdout(), cases)
		case "html":
			return r.WriteHTML(call.Stdout(), cases, call.Int("max-cases"))
		}
		return call.Emit(r)
	})
	return cmp.Or(err, verdict)
}
