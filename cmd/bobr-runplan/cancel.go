package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/run/journal"
	"bobr/lib/tool"
)

var cancelVerb = &tool.Verb{
	Name:    "cancel",
	Args:    "[RUN...]",
	Summary: "end a run for good, keeping the results that it has",
	Description: `Its workers stop within seconds. A cancelled run never passes, ` +
		`but a new one can take over its results with --reuse.`,
	Examples: []string{"bobr-runplan cancel nightly"},
	Flags:    site.CatalogFlags(),
	Chains:   true,
	Run: func(call *tool.Call) error {
		return eachRun(call, site.CatalogOnly, func(s *site.Site, run catalog.Run) error {
			run, err := s.Catalog.CancelRun(call.Ctx, run.ID)
			if err != nil {
				return err
			}
			if home, err := tool.Home(); err == nil {
				_ = journal.Remove(home, run.ID) // what stays does no harm
			}
			return call.Emit(run)
		})
	},
}
