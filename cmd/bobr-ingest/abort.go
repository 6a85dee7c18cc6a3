package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/tool"
)

var abortVerb = &tool.Verb{
	Name:    "abort",
	Args:    "[ID...]",
	Summary: "give up an unfinished upload",
	Description: "A process that is still writing it stops at its next step. " +
		"Its objects stay until cleanup, which may start at cleanup_after. A published dataset cannot be aborted.",
	Examples: []string{"bobr-ingest list --unfinished | bobr-ingest abort"},
	Flags:    site.CatalogFlags(),
	Chains:   true,
	Run: func(call *tool.Call) error {
		return eachUpload(call, site.CatalogOnly, func(s *site.Site, upload catalog.Upload) error {
			upload, err := s.Catalog.AbortUpload(call.Ctx, upload.ID)
			if err != nil {
				return err
			}
			return call.Emit(upload)
		})
	},
}
