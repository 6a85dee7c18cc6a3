package main

import (
	"github.com/urfave/cli/v2"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/tool"
)

var listVerb = &tool.Verb{
	Name:     "list",
	Summary:  "list the published datasets, oldest first",
	Examples: []string{"bobr-ingest list --table", "bobr-ingest list --unfinished | bobr-ingest abort"},
	Flags: site.CatalogFlags(
		&cli.BoolFlag{Name: "all", Usage: "list every upload, whatever its status"},
		&cli.BoolFlag{Name: "unfinished", Usage: "list the uploads that can be resumed or aborted instead"},
	),
	Run: func(call *tool.Call) error {
		s, err := site.CatalogOnly(call)
		if err != nil {
			return err
		}
		defer s.Close()
		all, unfinished := call.Bool("all"), call.Bool("unfinished")
		return s.Catalog.Uploads(call.Ctx, func(upload catalog.Upload) error {
			if all || unfinished && upload.Status.Unfinished() || !unfinished && upload.Status == catalog.Finalized {
				return call.Emit(upload)
			}
			return nil
		})
	},
}
