package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/tool"
)

var chunksVerb = &tool.Verb{
	Name:        "chunks",
	Args:        "[RUN...]",
	Summary:     "list the chunks of a run, in order",
	Description: "A run that was only prepared has none until it is activated.",
	Examples:    []string{"bobr-runplan chunks nightly --table"},
	Flags:       site.CatalogFlags(),
	Chains:      true,
	Run: func(call *tool.Call) error {
		return eachRun(call, site.CatalogOnly, func(s *site.Site, run catalog.Run) error {
			return s.Catalog.Chunks(call.Ctx, run.ID, func(chunk catalog.Chunk) error { return call.Emit(chunk) })
		})
	},
}
