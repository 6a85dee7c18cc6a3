package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/deletion"
	"bobr/lib/tool"
)

var deleteVerb = &tool.Verb{
	Name:    "delete",
	Args:    "[DATASET...]",
	Summary: "delete a dataset for good, with its objects",
	Description: `It shows what will go, and asks. A name stands for the one version that it means now, and afterwards means nothing; ` +
		`other versions stay, and are listed. A dataset that has runs is refused without --with-runs.

After a failure the dataset may be unpublished with some objects left. The same command, or cleanup --all, deletes them.`,
	Examples: []string{"bobr-ingest delete gsm8k@v1 --with-runs", "bobr-ingest delete --older-than 90d --dry-run --table"},
	Flags: site.DeleteFlags("delete every dataset that was first uploaded and last named more than `AGE` ago, such as 90d, and has no run; with --with-runs, none that recent",
		&cli.BoolFlag{Name: "with-runs", Usage: "delete the dataset's runs too"}),
	Chains: true,
	Run: func(call *tool.Call) error {
		withRuns := call.Bool("with-runs")
		return site.Delete(call, site.Selector{
			Fields:  datasetFields,
			Operand: func(s *deletion.Selection, operand string) error { return s.Dataset(call.Ctx, operand, withRuns) },
			Older:   func(s *deletion.Selection, age time.Duration) error { return s.OldDatasets(call.Ctx, age, withRuns) },
		})
	},
}
