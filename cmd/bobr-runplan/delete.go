package main

import (
	"time"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/deletion"
	"bobr/lib/tool"
)

var deleteVerb = &tool.Verb{
	Name:    "delete",
	Args:    "[RUN...]",
	Summary: "delete a run for good, with its plan, results and outputs",
	Description: `It shows what will go, and asks. The dataset stays, and so do the runs that reused its results, which are listed. ` +
		`A run that is being worked must be cancelled first, and a name that several runs have is refused.

After a failure the run may be unpublished with some objects left. The same command, or cleanup --all, deletes them.`,
	Examples: []string{"bobr-runplan delete trial", "bobr-runplan cancel trial | bobr-runplan delete --yes --wait", "bobr-runplan delete --older-than 30d --yes"},
	Flags:    site.DeleteFlags("delete every run that ended more than `AGE` ago, such as 30d"),
	Chains:   true,
	Run: func(call *tool.Call) error {
		return site.Delete(call, site.Selector{
			Fields:  []string{"run_id", "id"},
			Operand: func(s *deletion.Selection, operand string) error { return s.Run(call.Ctx, operand) },
			Older:   func(s *deletion.Selection, age time.Duration) error { return s.OldRuns(call.Ctx, age) },
		})
	},
}
