package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/publish"
	"bobr/lib/cases/run/plan"
	"bobr/lib/tool"
)

var activateVerb = &tool.Verb{
	Name:     "activate",
	Args:     "[RUN...]",
	Summary:  "open a prepared run to workers",
	Examples: []string{"bobr-runplan create qa --prepare-only --name later", "bobr-runplan activate later"},
	Flags:    site.Flags(waitFlag),
	Chains:   true,
	Run: func(call *tool.Call) error {
		return eachRun(call, site.Writing, func(s *site.Site, run catalog.Run) error {
			return publish.Wait(call.Ctx, call.Bool("wait"), func() error {
				return printer(call)(plan.Activate(call.Ctx, s.Catalog, s.Storage, run))
			})
		})
	},
}
