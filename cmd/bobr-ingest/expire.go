package main

import (
	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/tool"
)

var expireVerb = &tool.Verb{
	Name:     "expire",
	Summary:  "give up the unfinished uploads that nobody has touched for seven days",
	Examples: []string{"bobr-ingest expire --field id"},
	Flags:    site.CatalogFlags(),
	Run: func(call *tool.Call) error {
		s, err := site.CatalogOnly(call)
		if err != nil {
			return err
		}
		defer s.Close()
		return ingest.Expire(call.Ctx, s.Catalog, func(upload catalog.Upload) error { return call.Emit(upload) })
	},
}
