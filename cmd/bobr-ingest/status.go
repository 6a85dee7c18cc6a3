package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/tool"
)

var statusVerb = &tool.Verb{
	Name:        "status",
	Args:        "[DATASET...]",
	Summary:     "show how far an upload is, and until when it is leased",
	Description: "An upload that is not published has no name yet: give its id, which its errors and list --all show.",
	Examples:    []string{"bobr-ingest status gsm8k", "bobr-ingest list --all | bobr-ingest status --field case_cursor"},
	Flags:       site.CatalogFlags(),
	Chains:      true,
	Run: func(call *tool.Call) error {
		return eachUpload(call, site.CatalogOnly, func(_ *site.Site, upload catalog.Upload) error { return call.Emit(upload) })
	},
}
