package main

import (
	"cmp"

	"github.com/google/uuid"

	"bobr/cmd/internal/site"
	"bobr/lib/cases/catalog"
	"bobr/lib/cases/ingest"
	"bobr/lib/cases/publish"
	"bobr/lib/tool"
)

var cleanupVerb = &tool.Verb{
	Name:    "cleanup",
	Args:    "[ID...]",
	Summary: "delete the objects of an aborted or expired upload",
	Description: `Only keys that the catalog recorded for that upload are deleted, and only after its quarantine: ` +
		`two minutes from the end of its last lease. Before that the exit code is 75.

In a versioned bucket a delete only hides the bytes; expire old versions with a lifecycle rule.`,
	Examples: []string{"bobr-ingest cleanup --all", "bobr-ingest abort \"$id\" | bobr-ingest cleanup --wait"},
	Flags:    site.CleanupFlags("expire what is past its expiry, clean every upload that is due, and finish interrupted deletions"),
	Chains:   true,
	Run:      runCleanup,
}

func runCleanup(call *tool.Call) error {
	limit, err := site.CleanupLimit(call)
	if err != nil {
		return err
	}
	clean := func(s *site.Site, id uuid.UUID) error {
		return publish.Wait(call.Ctx, call.Bool("wait"), func() error {
			cleaned, err := ingest.Cleanup(call.Ctx, s.Catalog, s.Storage, id, limit)
			if err != nil {
				return err
			}
			return call.Emit(cleaned)
		})
	}
	if !call.Bool("all") {
		return eachUpload(call, site.Writing, func(s *site.Site, upload catalog.Upload) error { return clean(s, upload.ID) })
	}
	s, err := site.Writing(call)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := ingest.Expire(call.Ctx, s.Catalog, func(catalog.Upload) error { return nil }); err != nil {
		return err
	}
	due, err := s.Catalog.DueUploads(call.Ctx)
	if err != nil {
		return err
	}
	failure := site.CleanEach(call, due, func(id uuid.UUID) error { return clean(s, id) })
	return cmp.Or(failure, s.FinishDeletions(call))
}
