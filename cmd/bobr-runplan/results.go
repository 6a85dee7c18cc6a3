package main

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/export"
	"bobr/lib/cases/run/profile"
	"bobr/lib/cases/run/report"
	"bobr/lib/fault"
	"bobr/lib/tool"
)

var resultsFormats = formats{"csv", "parquet"}

var resultsVerb = &tool.Verb{
	Name:    "results",
	Args:    "[RUN...]",
	Summary: "print a line for each case of a run, in order, or export its results",
	Examples: []string{
		"bobr-runplan results nightly --status failed --table",
		"bobr-runplan results nightly --status error,missing --field case_id",
		"bobr-runplan results nightly --format parquet > results.parquet",
	},
	Flags: site.Flags(
		&cli.StringSliceFlag{Name: "status", Usage: "only cases whose `STATUS` is passed, failed, error or missing"},
		&cli.BoolFlag{Name: "with-cases", Usage: "add each case to its JSON line, as \"source\""},
		&cli.BoolFlag{Name: "no-outputs", Usage: "do not fetch the outputs that workers stored"},
		resultsFormats.flag(),
	),
	Chains: true,
	Run:    runResults,
}

func runResults(call *tool.Call) error {
	format, err := resultsFormats.chosen(call)
	if err != nil {
		return err
	}
	q := report.Query{Outputs: !call.Bool("no-outputs"), Sources: call.Bool("with-cases") || format != "json"}
	if q.Statuses, err = statusesOf(call); err != nil {
		return err
	}
	switch format {
	case "json":
		var text []byte
		return eachLine(call, q, func(_ uuid.UUID, line report.Line) error {
			text = line.AppendJSON(text[:0])
			return call.EmitLines(text)
		})
	case "table":
		return printResultTable(call, q)
	}
	return exportResults(call, q, format)
}

func eachLine(call *tool.Call, q report.Query, visit func(run uuid.UUID, line report.Line) error) error {
	return eachRun(call, site.Reading, func(s *site.Site, run catalog.Run) error {
		return report.Results(call.Ctx, s.Catalog, s.Storage, run, q, func(line report.Line) error { return visit(run.ID, line) })
	})
}

func printResultTable(call *tool.Call, q report.Query) error {
	const widthOfFiles = 200
	width := cmp.Or(tool.TerminalWidth(), widthOfFiles)
	call.UseTable()
	return eachLine(call, q, func(_ uuid.UUID, line report.Line) error { return call.Emit(line.Brief(width)) })
}

func exportResults(call *tool.Call, q report.Query, format string) error {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	var file export.Writer
	switch {
	case format == "parquet" && terminal:
		return fault.Usage.Errorf("Parquet is not for a terminal").WithHint("add > results.parquet")
	case format == "parquet":
		file = export.NewParquet(call.Stdout())
	case terminal:
		file = export.NewCSV(call.Stdout(), func(cell string) string { return tool.Printable(cell, "\n\t") })
	default:
		file = export.NewCSV(call.Stdout(), func(cell string) string { return cell })
	}
	if err := eachLine(call, q, func(run uuid.UUID, line report.Line) error { return export.Add(file, run, &line) }); err != nil {
		return err
	}
	return file.Close()
}

func statusesOf(call *tool.Call) (statuses []profile.Status, err error) {
	for _, list := range call.StringSlice("status") {
		for status := range strings.SplitSeq(list, ",") {
			if !slices.Contains(profile.Statuses(), profile.Status(status)) {
				return nil, fault.Usage.Errorf("--status must be passed, failed, error or missing, not %q", status)
			}
			statuses = append(statuses, profile.Status(status))
		}
	}
	return statuses, nil
}
